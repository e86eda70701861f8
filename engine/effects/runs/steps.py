"""Which controls a test stepped, and which only answered the others' steps."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.series import finite
from engine.data.points import FEWEST_RUNS
from engine.effects.region import STEP_SHARE
from engine.effects.steady_runs import SteadyRuns
from engine.effects.unit import Unit

_FEWEST_CHANGES = 2  # There and back. One step could have met a change of coal.
_STEPPED_SHARE = 0.7  # Of a control's squared changes, which its steps must make up.
_ANSWERING_F = 8.0  # The F ratio from which a control is taken to answer the others' steps.
_ANSWER_SHARE = 0.5  # Of its scatter within a run. A smaller answer hides nothing.
_STEP_DEVIATIONS = 5.0  # Of the scatter within a run. A wandering or a loop changes by about two.
_PAST_SHARE = 0.1  # The same of its range in the history, for a control that the test meant to hold.


def stepped(unit: Unit, settings: FloatArray, scatter: FloatArray, sources: IntArray) -> BoolArray:
    """The controls that were set to other levels from run to run, and did not merely wander."""
    changes = np.abs(np.diff(settings, axis=0))[np.diff(sources) == 0]
    least = np.maximum(_STEP_DEVIATIONS * np.median(scatter, axis=0), STEP_SHARE * np.ptp(settings, axis=0))
    past = np.array([np.ptp(np.quantile(finite(unit.history[:, c]), [0.01, 0.99])) for c in unit.controls])
    steps = changes * (changes > np.maximum(least, _PAST_SHARE * past))
    sharp = np.sum(steps**2, axis=0) > _STEPPED_SHARE * np.sum(changes**2, axis=0)
    return np.asarray(sharp & (np.count_nonzero(steps, axis=0) >= _FEWEST_CHANGES))


def on_loops(unit: Unit, table: SteadyRuns) -> list[str]:
    """The controls that were not stepped, but answered the others' steps and so hid their effects."""
    names, tags = [tag.name for tag in unit.tags], unit.control_tags
    runs = table.measures([tag.name for tag in tags])
    if runs.sum() < FEWEST_RUNS:
        return []
    inputs = np.nan_to_num(table.pick(table.means, names)[runs])
    settings, scatter = (
        each[:, list(unit.controls)] for each in (inputs, table.pick(table.scatter, names)[runs])
    )
    moved = stepped(unit, settings, scatter, np.zeros(len(settings), dtype=np.int64))
    changes, loads = np.diff(settings, axis=0), np.diff(unit.loads_of(inputs))[:, None]
    causes = np.column_stack([loads, changes[:, moved]])
    before, after = (
        np.sum((changes - c @ np.linalg.lstsq(c, changes)[0]) ** 2, axis=0) for c in (loads, causes)
    )
    spare = len(changes) - causes.shape[1]
    answers = (before - after) * spare > _ANSWERING_F * moved.sum() * after
    answers &= (before - after) / len(changes) > (_ANSWER_SHARE * np.median(scatter, axis=0)) ** 2
    kinds = {tag.quantity for tag, own in zip(tags, moved, strict=True) if own}
    return [
        tag.name
        for tag, own in zip(tags, answers, strict=True)
        if own and kinds and tag.quantity not in kinds
    ]
