"""One-step and n-step runs, in which a model starts afresh from measured values for every row.

What may be read is given as `known`: for each row, how many leading rows' measurements have arrived.
"""

import numpy as np

from engine.core.arrays import FloatArray, IntArray, latest
from engine.core.progress import Progress, Update, silent
from engine.data.signals import Signals
from engine.models.lags import delayed_inputs, row_ages
from engine.models.model import AnyModel
from engine.models.running import measured_past, member_runs

LONGEST_HORIZON = 120
"""Further ahead than this, a run has forgotten where it began, and costs much to repeat for every row."""


def known_at_horizon(rows: int, horizon: int) -> IntArray:
    """Each row knows the measurements that are at least `horizon` rows old."""
    return np.maximum(np.arange(rows) - horizon + 1, 0)


def last_measured(measured: FloatArray, known: IntArray) -> FloatArray:
    """The baseline of every forecast: the newest known measurement, or NaN before the first."""
    newest = latest(np.isfinite(measured), -1) + 1
    return np.take(np.append(np.nan, measured), np.append(0, newest)[known])


def forecast_run(
    model: AnyModel, signals: Signals, known: IntArray, progress: Progress = silent
) -> FloatArray:
    """The output on each row, run free from the last known measurements.

    The model's free run stands in for measurements that are missing, or lie before the row's stretch.
    """
    ages = row_ages(signals, model.inputs)
    outputs = member_runs(model, signals)
    rows = np.flatnonzero(ages > np.arange(len(signals)) - known)
    leads = rows - known[rows]
    for number, (member, output) in enumerate(zip(model.members, outputs, strict=True)):
        if member.order == 0 or not len(rows):
            continue
        delayed = delayed_inputs(signals, member.lags, ages)
        past = measured_past(output, signals.target, member.order, ages)[known[rows]]
        for lead in range(leads.max(), -1, -1):
            progress(Update("Running from measured values", number / len(model.members)))
            active = leads >= lead
            latest = member.simulate(delayed[rows[active] - lead, None], past[active])
            past[active] = np.column_stack([latest, past[active, :-1]])
        output[rows] = past[:, 0]
    return model.combine(outputs)
