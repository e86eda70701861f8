"""Running a model free over a recording."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.data.signals import Signals
from engine.models.lags import delayed_inputs, row_ages, stretches
from engine.models.model import AnyModel, Member

_TREND_ROWS = 8


def free_run(model: AnyModel, signals: Signals, warmup: int = 0) -> FloatArray:
    """The output on each row from inputs and the model's own past outputs; NaN where an input is missing.

    Each stretch starts from the steady state. Of the target, only the first `warmup` rows are read.
    """
    return model.combine(member_runs(model, signals, warmup))


def member_runs(model: AnyModel, signals: Signals, warmup: int = 0) -> FloatArray:
    """(members, rows): each member's own free run."""
    ages = row_ages(signals, model.inputs)
    delayed = {
        lags: delayed_inputs(signals, lags, ages) for lags in {member.lags for member in model.members}
    }
    measured = np.where(np.arange(len(signals)) < warmup, signals.target, np.nan)
    runs = np.array([_run(member, delayed[member.lags], ages) for member in model.members])
    for member, run in zip(model.members, runs, strict=True):
        if member.order and warmup:
            _warm_up(member, delayed[member.lags], ages, measured, run)
    return runs


def measured_past(run: FloatArray, measured: FloatArray, order: int, ages: IntArray) -> FloatArray:
    """The (rows, order) past outputs from which each row goes on, given the measurements before it.

    It is the past of the free `run`, moved to the last measurement and tilted by the trend of the run's
    errors. Two raw measurements would not do: a slow model takes the noise between them for a speed, and
    carries it on for many rows. Where the last measurement is missing, the run's own past stands in.
    """
    rows, reach, errors = np.arange(len(run)), np.maximum(ages, 0), measured - run
    last, earlier = (
        np.where(ages > 0, errors[rows - np.minimum(back, reach)], np.nan) for back in (1, 1 + _TREND_ROWS)
    )
    backs = np.arange(order)
    own = run[rows[:, None] - np.minimum(backs + 1, reach[:, None])]
    trend = np.nan_to_num(last - earlier) / _TREND_ROWS
    return np.asarray(own + np.nan_to_num(last)[:, None] - trend[:, None] * backs)


def _run(member: Member, delayed: FloatArray, ages: IntArray) -> FloatArray:
    output = np.full(len(ages), np.nan)
    if member.order == 0:
        output[ages >= 0] = member.steady_state(delayed[ages >= 0])
    else:
        starts, stops = stretches(ages)
        past = np.repeat(member.steady_state(delayed[starts])[:, None], member.order, axis=1)
        _simulate(member, delayed, starts, stops, past, output)
    return output


def _warm_up(
    member: Member, delayed: FloatArray, ages: IntArray, measured: FloatArray, run: FloatArray
) -> None:
    """Start `run` afresh after each measurement, up to the next one or to the end of the stretch."""
    starts = np.flatnonzero(np.isfinite(measured[:-1]) & (ages[1:] > 0)) + 1
    ends = np.union1d(starts, stretches(ages)[1])
    stops = ends[np.searchsorted(ends, starts, side="right")]
    _simulate(member, delayed, starts, stops, measured_past(run, measured, member.order, ages)[starts], run)


def _simulate(
    member: Member,
    delayed: FloatArray,
    starts: IntArray,
    stops: IntArray,
    past: FloatArray,
    output: FloatArray,
) -> None:
    """Fill these spans of `output`. Those within a factor of two in length run side by side."""
    lengths = stops - starts
    sizes = np.frexp(lengths)[1]
    for size in np.unique(sizes):
        group = np.flatnonzero(sizes == size)
        rows = starts[group, None] + np.arange(lengths[group].max())
        within = rows < stops[group, None]
        outputs = member.simulate(delayed[np.minimum(rows, stops[group, None] - 1)], past[group])
        output[rows[within]] = outputs[within]
