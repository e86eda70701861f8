"""The models of one tag and the baselines, scored on the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.evaluation.errors import Errors, errors_of
from engine.evaluation.forecast import LONGEST_HORIZON, forecast_run, known_at_horizon, last_measured
from engine.study.trained import TrainedModel

_LEAD_IN_ROWS = 4 * LONGEST_HORIZON


@dataclass(frozen=True, eq=False)
class Standing:
    """One line of the comparison; a baseline has no `model`.

    A model made from other data than the rest is not `comparable`: its errors are of its own test rows.
    """

    name: str
    errors: Errors
    model: TrainedModel | None = None
    comparable: bool = True

    @property
    def validation_mae(self) -> float:
        """Of the free run on the validation period, by a fit that had not seen it."""
        if self.model is None:
            return np.nan
        rows = slice(self.model.periods.validation_start, self.model.periods.test_start)
        return errors_of(self.model.signals.target[rows], self.model.fit.search.held_out[rows]).mae


def compare(models: Sequence[TrainedModel], horizon: int | None = None) -> list[Standing]:
    """The models in their order, and then the baselines, on the newest model's data.

    With a `horizon`, every row is predicted from the measurements that are at least that many rows old.
    """
    newest = models[-1]
    runs = [_test_run(model, horizon) for model in models]
    alike = [model.data_fingerprint == newest.data_fingerprint for model in models]
    found = newest.assessment
    measured = found.measured[found.test]
    baselines = {"Ridge regression": found.ridge[found.test], "Mean": np.full(len(measured), found.mean)}
    if horizon:
        known = known_at_horizon(len(found.measured), horizon)
        baselines["Last measured value"] = last_measured(found.measured, known)[found.test]
    shared = [*(run for run, same in zip(runs, alike, strict=True) if same), *baselines.values()]
    measured = np.where(np.isfinite(shared).all(axis=0), measured, np.nan)
    standings = []
    for model, run, same in zip(models, runs, alike, strict=True):
        reference = measured if same else model.assessment.measured[model.assessment.test]
        standings.append(Standing(model.name, errors_of(reference, run), model, same))
    return [*standings, *(Standing(name, errors_of(measured, run)) for name, run in baselines.items())]


def _test_run(model: TrainedModel, horizon: int | None) -> FloatArray:
    if not horizon or model.assessed.order == 0:
        return model.assessment.predicted[model.assessment.test]
    start = max(0, model.periods.test_start - model.assessed.memory - _LEAD_IN_ROWS)
    signals = model.signals.between(start, len(model.signals))
    run = forecast_run(model.assessed, signals, known_at_horizon(len(signals), horizon))
    return run[model.periods.test_start - start :]
