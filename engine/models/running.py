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
    delayed = {
        lags: delayed_inputs(signals, lags, ages) for lags in {member.lags for member in model.members}
    }
    return np.array(
        [_run(member, delayed[member.lags], ages, signals.target[:warmup]) for member in model.members]
    )


def _run(member: Member, delayed: FloatArray, ages: IntArray, measured: FloatArray) -> FloatArray:
    output = np.full(len(ages), np.nan)
    if member.order == 0:
        output[ages >= 0] = member.steady_state(delayed[ages >= 0])
        return output
    starts, stops = stretches(ages)
    past = np.repeat(member.steady_state(delayed[starts])[:, None], member.order, axis=1)
    free_from = np.clip(len(measured), starts, stops)
    for stretch in np.flatnonzero(free_from > starts):
        for row in range(starts[stretch], free_from[stretch]):
            output[row] = member.simulate(delayed[None, row : row + 1], past[None, stretch])[0, 0]
            latest = measured[row] if np.isfinite(measured[row]) else output[row]
            past[stretch] = [latest, *past[stretch, :-1]]
    # Stretches within a factor of two in length run side by side, the shorter ones holding their last row.
    lengths = stops - free_from
    sizes = np.frexp(lengths)[1]
    for size in np.unique(sizes[lengths > 0]):
        group = np.flatnonzero(sizes == size)
        rows = free_from[group, None] + np.arange(lengths[group].max())
        within = rows < stops[group, None]
        outputs = member.simulate(delayed[np.minimum(rows, stops[group, None] - 1)], past[group])
        output[rows[within]] = outputs[within]
    return output
