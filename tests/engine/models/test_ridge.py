import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import scale

from engine.models.ridge import PENALTIES, fit_ridge

RANDOM = np.random.default_rng(0)
COLUMNS = RANDOM.normal(size=(100, 12)) * np.geomspace(0.01, 100, 12) + 50
TARGET = 80 * COLUMNS[:, 0] + RANDOM.normal(size=100)


def test_agrees_with_scikit_learn():
    oracle = Ridge(alpha=0.3 * 100).fit(scale(COLUMNS), TARGET)
    np.testing.assert_allclose(
        fit_ridge(COLUMNS, TARGET, 0.3).predict(COLUMNS), oracle.predict(scale(COLUMNS))
    )


def test_chooses_the_penalty_that_is_best_on_unshuffled_folds():
    def error(penalty):
        predicted = cross_val_predict(Ridge(alpha=penalty * 80), scale(COLUMNS), TARGET, cv=KFold(5))
        return np.sum((predicted - TARGET) ** 2)

    assert fit_ridge(COLUMNS, TARGET).penalty == min(PENALTIES[8:], key=error)


def test_missing_rows_and_a_constant_column_change_nothing():
    columns = np.vstack([np.column_stack([COLUMNS, np.full(100, 0.1)]), np.full(13, np.nan)])
    predicted = fit_ridge(columns, np.append(TARGET, 1e9)).predict(columns[:-1])
    np.testing.assert_allclose(predicted, fit_ridge(COLUMNS, TARGET).predict(COLUMNS))
