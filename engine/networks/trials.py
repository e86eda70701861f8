"""Brief trials that tell what the linear model has left for the other kinds to explain."""

import numpy as np

from engine.core.arrays import FloatArray, sampled
from engine.core.blas import on_one_thread
from engine.core.progress import Progress, Update
from engine.data.signals import Signals
from engine.models.drift import independent_rows
from engine.models.dynamics import Filter
from engine.models.lags import Lag, delayed_inputs
from engine.models.model import Kind
from engine.models.ridge import best_penalty, fold_products, held_out_errors, spreads
from engine.networks.fit import NetworkFit
from engine.networks.jacobian import ForwardPass
from engine.networks.lag_selection import candidate_delays
from engine.networks.linear import FoldedRows, varying_inputs, without_fold
from engine.networks.settings import NetworkSettings
from engine.networks.train import is_sparse, starting_fit
from engine.networks.trainer import TRIAL_FOLDS, Trainer, reporting
from engine.networks.weight_decay import likely_decay, trial_network

_RANDOM_NODES, _MOST_ROWS = 40, 20_000
_LEAST_INDEPENDENT_ROWS, _LEAST_INDEPENDENT_SHARE = 1_000, 0.5
"""Fewer errors may hide a curve, and errors that last from row to row have a cause."""
_LEAST_GAIN = 0.01
"""Of the squared error. It is low because trained nodes gain several times what random ones do."""
_MOST_LEFT = 0.5
"""Of the target's variance. Before tags are said to explain so little, the other kinds get their turn."""
_PRODUCT_ROWS, _BEYOND_CHANCE = 5_000, 5.5
"""Standard errors. Among the products of 600 delayed inputs, chance gives so many in under 1% of records."""


@on_one_thread()
def leaves_only_noise(linear: NetworkFit, seen: Signals, validation_start: int) -> bool:
    """Whether the linear model's held-out errors are many and independent, and follow no curve.

    After White's (1989) test for neglected nonlinearity: on unseen folds, random nodes on the inputs and the
    model's output, before and after the plant's lag, must explain no more of them than straight lines do.
    """
    folded = FoldedRows.of(seen, tuple(linear.search.model.inputs), validation_start)
    run = linear.search.held_out[folded.rows]
    rows = np.flatnonzero(np.isfinite(run) & folded.measured)
    errors = folded.target - run
    if independent_rows(errors[rows]) < max(_LEAST_INDEPENDENT_ROWS, _LEAST_INDEPENDENT_SHARE * len(rows)):
        return False
    if errors[rows].var() > _MOST_LEFT * folded.target[rows].var():
        return False
    if _follows_a_product(seen, seen.target - linear.search.held_out):
        return False
    delayed = delayed_inputs(folded.signals, linear.structure.lags, folded.ages)
    read = _standardised(np.column_stack([delayed, np.nan_to_num(run, nan=run[rows].mean())]))
    random, width, rows = (
        np.random.default_rng(linear.settings.seed),
        read.shape[1],
        sampled(rows, _MOST_ROWS),
    )
    sums = read @ random.normal(0, width**-0.5, (width, _RANDOM_NODES)) + random.normal(0, 1, _RANDOM_NODES)
    lagged = Filter(linear.structure.dynamics, folded.ages)

    def left_by(*parts: FloatArray) -> float:
        columns = _standardised(np.hstack([form[rows] for part in parts for form in (part, lagged(part))]))
        table = np.column_stack([np.ones(len(rows)), columns, errors[rows]])
        products = fold_products(table, folded.folds[rows])
        return float(held_out_errors(products, best_penalty(products)).sum())

    return left_by(read, read**2, np.tanh(sums)) >= (1 - _LEAST_GAIN) * left_by(read)


def _follows_a_product(seen: Signals, errors: FloatArray) -> bool:
    """Whether the errors go with the product of any two inputs at any delays, which no line finds."""
    folded = FoldedRows.of(seen, varying_inputs(seen))
    errors = errors[folded.rows]
    rows = sampled(np.flatnonzero(np.isfinite(errors)), _PRODUCT_ROWS)
    lags = [Lag(column, delay) for column in folded.inputs for delay in candidate_delays(folded)]
    columns = _standardised(delayed_inputs(folded.signals, lags, folded.ages, rows))
    weighted = columns * (errors[rows] - errors[rows].mean())[:, None]
    least = max(_BEYOND_CHANCE**2, _LEAST_GAIN * len(rows))
    return bool(((weighted.T @ columns) ** 2 > least * (weighted.T**2 @ columns**2)).any())


@on_one_thread()
def trial_errors(
    seen: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
) -> FloatArray:
    """The MAE of the free run on each of the trial folds, after a brief training without it."""
    linear = starting_fit(seen, validation_start, settings, progress)
    if settings.kind is Kind.NARX and is_sparse(linear):
        return np.full(len(TRIAL_FOLDS), np.inf)
    trainer, restore = Trainer(linear, settings), linear.scaling.restore
    on_step = reporting(progress, Update("Trying a small network", 0.0))

    def error(fold: int) -> float:
        layers, unseen = linear.network(without_fold(fold)).layers, trainer.fold(fold)
        if settings.kind is not Kind.LINEAR:
            layers = trial_network(trainer, fold, likely_decay(trainer), on_step)
        misses = restore(ForwardPass.of(layers, unseen).outputs) - restore(unseen.target)
        return float(np.abs(unseen.in_time_order(misses)).mean())

    return np.array([error(fold) for fold in TRIAL_FOLDS])


def _standardised(columns: FloatArray) -> FloatArray:
    return np.asarray((columns - columns.mean(axis=0)) / spreads(columns))
