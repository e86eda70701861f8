"""Running a model free over a recording."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.data.signals import Signals
from engine.models.lags import delayed_inputs, row_ages, stretches
from engine.models.model import AnyModel, Member


def free_run(model: AnyModel, signals: Signals, warmup: int = 0) -> FloatArray:
    """The output on each row from inputs and the model's own past outputs; NaN where an input is missing.

    Each stretch starts from the steady state. Of the target, only the first `warmup` rows are read.
    """
    return model.combine(member_runs(model, signals, warmup))


def member_runs(model: AnyModel, signals: Signals, warmup: int = 0) -> FloatArray:
    """(members, rows): each member's own free run."""
    ages = row_ages(signals, model.inputs)
    return np.array([_run(member, signals, ages, signals.target[:warmup]) for member in model.members])


def _run(member: Member, signals: Signals, ages: IntArray, measured: FloatArray) -> FloatArray:
    delayed = delayed_inputs(signals, member.lags, ages)
    output = np.full(len(signals), np.nan)
    if member.order == 0:
        output[ages >= 0] = member.steady_state(delayed[ages >= 0])
        return output
    starts, stops = stretches(ages)
    for start, stop, steady in zip(starts, stops, member.steady_state(delayed[starts]), strict=True):
        past = np.full((1, member.order), steady)
        free_from = min(max(start, len(measured)), stop)
        for row in range(start, free_from):
            output[row] = member.simulate(delayed[None, row : row + 1], past)[0, 0]
            latest = measured[row] if np.isfinite(measured[row]) else output[row]
            past = np.column_stack([[latest], past[:, :-1]])
        if free_from < stop:
            output[free_from:stop] = member.simulate(delayed[None, free_from:stop], past)[0]
    return output
