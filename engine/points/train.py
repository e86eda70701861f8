"""Fitting a Gaussian process to test points, and judging it on runs that are left out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import stdtrit

from engine.core.arrays import FloatArray, IntArray
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.text import counted, quoted
from engine.data.points import check_runs, fewest_runs
from engine.data.signals import Signals
from engine.models.model import Kind, Model, Search
from engine.models.ridge import fit_ridge, spreads
from engine.points.process import Kernel, PointsFit, PointsSettings, Process

_FOLDS = 12  # Parts of the runs that are left out in turn. The smallest tests then lose one run at a time.
_FEWEST_SETTINGS = 4  # Once one is left out, the rest must still show a slope and a bend.
_SEARCHED_RUNS = 250  # Ample for a kernel's few numbers. The weights then come from all runs.
_USUAL_LENGTH = 2.0  # Times the root of the number of inputs, as distances grow: a gentle bend over a range.
_USUAL_SIZES = (0.7, 0.5, 0.15)  # Of the output's spread: the bends, each slope, and the noise.
_PRIOR_DEVIATION = 1.0  # Of the logarithms. A dozen runs cannot settle the kernel, and fifty overrule this.
_PRIOR_REACH = 4.5  # In such deviations. Less noise than that would make the covariance singular.
_STEPS = 60  # By then the likelihood has stopped rising.
_FLOOR_SHARE = 0.05  # Of the mean. A logarithm would make too much of readings below it.


def search(signals: Signals, settings: PointsSettings, progress: Progress) -> PointsFit:
    """The kernel is chosen anew for each fold, so that nothing of a run shapes its own prediction."""
    rows = _whole_runs(signals)
    inputs, target = signals.inputs[rows], signals.target[rows]
    columns, floor = np.flatnonzero(np.ptp(inputs, axis=0)).tolist(), _log_floor(signals, target)
    folds, found = _folds(inputs), np.full((3, len(signals)), np.nan)
    misses, deviations = np.empty((2, len(rows)))
    for fold in range(folds.max() + 1):
        progress(Update("Leaving runs out", fold / (folds.max() + 2)))
        out = folds == fold
        part, asked = fit_process(inputs[~out], target[~out], columns, floor), inputs[out][:, columns]
        misses[out], deviations[out] = _scaled(target[out], floor) - part.mean(asked), part.deviation(asked)
        low, high = part.interval(asked)
        ridge = fit_ridge(inputs[~out], target[~out]).predict(inputs[out])
        found[:, rows[out]] = part.steady_state(asked), (high - low) / 2, ridge
    # A kernel that few runs have chosen is too sure of itself. Student's t allows for that, and the errors of
    # the runs that were left out for the rest.
    few = float(stdtrit(len(rows) - len(columns) - 1, 0.95)) / Z_90
    found[1] *= few
    caution = few * max(float(np.sqrt(np.mean((misses / deviations) ** 2))), 1.0)
    process = replace(fit_process(inputs, target, columns, floor), caution=caution)
    note = f"Its errors are of {len(rows)} runs, left out of the fit in {folds.max() + 1} turns."
    return PointsFit(Search(Model(Kind.GAUSSIAN, (process,), (1.0,)), np.empty(0), (note,)), settings, *found)


def _whole_runs(signals: Signals) -> IntArray:
    """The runs with every reading, sorted by their values so that the file's order changes nothing."""
    table, target = np.column_stack([signals.target, signals.inputs]), signals.target_tag.name
    rows = np.flatnonzero(np.isfinite(table).all(axis=1))
    if not signals.input_tags:
        raise InputError(f"'{target}' has no inputs. Make at least one tag a control or a disturbance.")
    check_runs(len(rows))
    different = len(np.unique(signals.inputs[rows], axis=0))
    if len(rows) < (fewest := fewest_runs(signals.inputs[rows])):
        tags = zip((signals.target_tag, *signals.input_tags), table.T, strict=True)
        gappy = quoted(tag.name for tag, values in tags if np.isnan(values).any())
        raise InputError(
            f"The table has {counted(len(rows), 'whole run')}, and a model from "
            f"{counted(len(signals.input_tags), 'input')} needs at least {fewest}. "
            + (f"Readings are missing or left out in {gappy}." if gappy else "Add runs, or use fewer inputs.")
        )
    if np.ptp(table[rows, 0]) == 0:
        raise InputError(f"'{target}' is the same in every run, so there is nothing to model.")
    if different < _FEWEST_SETTINGS:
        raise InputError(
            f"The runs are at only {counted(different, 'setting')} of the inputs, and a model needs at least "
            f"{_FEWEST_SETTINGS}. Add runs at other settings, or choose other inputs."
        )
    return rows[np.lexsort(table[rows].T)]


def _folds(inputs: FloatArray) -> IntArray:
    """Repeats of a run are left out together, or each would give the others away."""
    settings = np.unique(inputs, axis=0, return_inverse=True)[1].ravel()
    return np.asarray(np.random.default_rng(0).permutation(settings.max() + 1)[settings] % _FOLDS)


def _log_floor(signals: Signals, target: FloatArray) -> float | None:
    """Effects on an emission multiply. For an output that varies little, the logarithm changes nothing."""
    floor = _FLOOR_SHARE * float(np.abs(target).mean())
    if target.min() >= floor:
        return 0.0
    return floor if signals.target_tag.quantity.is_emission and target.min() >= 0 else None


def _scaled(target: FloatArray, log_floor: float | None) -> FloatArray:
    return target if log_floor is None else np.log(target + log_floor)


def fit_process(
    inputs: FloatArray, target: FloatArray, columns: Sequence[int], log_floor: float | None
) -> Process:
    """From these `columns` of (runs, inputs), none of which may lack a reading."""
    inputs, scaled = inputs[:, list(columns)], _scaled(target, log_floor)
    centre, spread, level, size = inputs.mean(axis=0), spreads(inputs), scaled.mean(), scaled.std() or 1.0
    runs, values = (inputs - centre) / spread, (scaled - level) / size
    searched = np.sort(np.random.default_rng(0).permutation(len(runs))[:_SEARCHED_RUNS])
    kernel = _likeliest_kernel(runs[searched], values[searched])
    weights = cho_solve(cho_factor(kernel.measured(runs)), values)
    return Process(
        tuple(columns), centre, spread, runs, weights, kernel, log_floor, float(level), float(size)
    )


def _likeliest_kernel(runs: FloatArray, values: FloatArray) -> Kernel:
    """The mode of the marginal likelihood under log-normal priors, by its exact gradient."""
    usual = np.log([*[_USUAL_LENGTH * np.sqrt(runs.shape[1])] * runs.shape[1], *_USUAL_SIZES])
    gaps, products = (runs[:, None] - runs) ** 2, runs @ runs.T

    def kernel_at(steps: FloatArray) -> Kernel:
        numbers = np.exp(usual + _PRIOR_DEVIATION * steps)
        return Kernel(numbers[:-3], *numbers[-3:].tolist())

    def cost(steps: FloatArray) -> tuple[float, FloatArray]:
        kernel = kernel_at(steps)
        factor = cho_factor(kernel.measured(runs))
        inverse = cho_solve(factor, np.eye(len(runs)))
        weights, apart = inverse @ values, kernel.distances(runs, runs)
        pull = (inverse - np.outer(weights, weights)) / 2
        fading = pull * kernel.bend**2 * np.exp(-apart)
        gradient = np.append(
            5 / 3 * np.tensordot(fading * (1 + apart), gaps, 2) / kernel.lengths**2,
            [
                2 * np.sum(fading * (1 + apart + apart**2 / 3)),
                2 * kernel.slope**2 * np.sum(pull * products),
                2 * kernel.noise**2 * np.trace(pull),
            ],
        )
        misfit = values @ weights / 2 + np.log(np.diag(factor[0])).sum()
        return float(misfit + steps @ steps / 2), _PRIOR_DEVIATION * gradient + steps

    bounds, start = [(-_PRIOR_REACH, _PRIOR_REACH)] * len(usual), np.zeros(len(usual))
    return kernel_at(minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": _STEPS}).x)
