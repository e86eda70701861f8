"""Which controls a test stepped, and which only answered the others' steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.series import finite
from engine.data.points import FEWEST_RUNS
from engine.effects.region import STEP_SHARE
from engine.effects.response import log_floor_of, on_scale
from engine.effects.significance import NOX_SIGNS
from engine.effects.steady_runs import SteadyRuns
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

_FEWEST_CHANGES = 2  # There and back. One step could have met a change of coal.
_STEPPED_SHARE = 0.7  # Of a control's squared changes, which its steps must make up.
_ANSWERING_F = 8.0  # The F ratio from which a control is taken to answer the others' steps.
_CLEAR_F = 25.0  # The same for one cause among the many that are tried: five standard errors.
_LIKELY_F = 4.0  # Once a loop is known, two standard errors put a kind of control under suspicion.
_TRIMMED_SHARE = 0.65  # Of a control's unplanned changes, which an output explains if a loop trims it.
_ANSWER_SHARE = 0.5  # Of its scatter within a run. A smaller answer hides nothing.
_MISS_SHARE = 0.05  # The same of its range in the test, by which any setting may be missed.
_STEP_DEVIATIONS = 5.0  # Of the scatter within a run. A wandering or a loop changes by about two.
_PAST_SHARE = 0.1  # The same of its range in the history, for a control that the test meant to hold.


@dataclass(frozen=True)
class Loop:
    """The `control` answered the others' steps, and hid the effects of the `spoilt` ones.

    It spoils none if it made its own planned steps as well, since the runs count as they were measured.
    """

    control: str
    spoilt: tuple[str, ...]
    spoils_all: bool


def stepped(unit: Unit, settings: FloatArray, scatter: FloatArray, sources: IntArray) -> BoolArray:
    """The controls that were set to other levels from run to run, and did not merely wander."""
    changes = np.abs(np.diff(settings, axis=0))[np.diff(sources) == 0]
    least = np.maximum(_STEP_DEVIATIONS * np.median(scatter, axis=0), STEP_SHARE * np.ptp(settings, axis=0))
    past = np.array([np.ptp(np.quantile(finite(unit.history[:, c]), [0.01, 0.99])) for c in unit.controls])
    steps = changes * (changes > np.maximum(least, _PAST_SHARE * past))
    sharp = np.sum(steps**2, axis=0) > _STEPPED_SHARE * np.sum(changes**2, axis=0)
    return np.asarray(sharp & (np.count_nonzero(steps, axis=0) >= _FEWEST_CHANGES))


def loops_in(unit: Unit, table: SteadyRuns, planned: FloatArray | None) -> Iterator[Loop]:
    """`planned` is (runs, controls): what the run sheet asked for, and NaN for a run that is not on it."""
    names, kinds = [tag.name for tag in unit.control_tags], np.array([t.quantity for t in unit.control_tags])
    runs = table.measures([*names, unit.target.name])
    runs &= planned is None or np.isfinite(planned).all(axis=1)
    if runs.sum() < FEWEST_RUNS:
        return
    settings, scatter = (table.pick(each, names)[runs] for each in (table.means, table.scatter))
    loads = unit.loads_of(np.nan_to_num(table.pick(table.means, [tag.name for tag in unit.tags])[runs]))
    steps = np.diff(settings if planned is None else planned[runs], axis=0)
    moved: BoolArray = np.asarray(steps.any(axis=0))
    if planned is None:
        moved = stepped(unit, settings, scatter, np.zeros(len(settings), dtype=np.int64))
    steps = steps * moved / np.where(moved, steps.std(axis=0), 1)
    read = [unit.target, *(tag for tag in unit.constraint_tags if tag.quantity is Quantity.CO)]
    outputs = table.pick(table.means, [tag.name for tag in read])[runs].T
    rises = [np.diff(on_scale(each, log_floor_of(each))) for each in outputs if np.isfinite(each).all()]
    for place, changes in enumerate(np.diff(settings, axis=0).T):
        others = moved & (kinds != kinds[place])
        own = steps[:, [] if planned is None else [place]]
        least = max(_ANSWER_SHARE * np.median(scatter[:, place]), _MISS_SHARE * np.ptp(settings[:, place]))
        answer = _Answer(changes, np.column_stack([np.diff(loads), own]), least)
        # A loop works against what it reads, which is how it differs from a setting that was missed.
        signs = NOX_SIGNS.get(unit.control_tags[place].quantity, 0) * np.where(range(len(rises)), 1, -1)
        trims = [answer.follows(sign * rise) for sign, rise in zip(signs, rises, strict=True)]
        sums = {kind: steps[:, kinds == kind].sum(axis=1) for kind in dict.fromkeys(kinds[others])}
        ratios = {
            kind: answer.ratio(total, *(t for t in sums.values() if t is not total))
            for kind, total in sums.items()
        }
        is_free = planned is not None or not moved[kinds == kinds[place]].any()
        answers = answer.ratio(steps[:, others]) > _ANSWERING_F or max(ratios.values(), default=0) > _CLEAR_F
        if not others.any() or not (any(trims) or (is_free and answers)):
            continue
        causes = [rise for rise, trim in zip(rises, trims, strict=True) if trim] or list(sums.values())
        hidden = np.isin(
            kinds, [kind for kind in ratios if ratios[kind] > _LIKELY_F and not trims[0]] or kinds
        )
        hidden[place] = True
        hidden &= _Answer(changes, np.diff(loads)[:, None], least).ratio(own, *causes) < _CLEAR_F
        yield Loop(names[place], tuple(compress(names, hidden)), bool(hidden[moved].all()))


@dataclass(frozen=True, eq=False)
class _Answer:
    """What explains a control's `changes` beyond the `given` columns, if by more than the `least`."""

    changes: FloatArray
    given: FloatArray
    least: float

    def ratio(self, causes: FloatArray, *beside: FloatArray) -> float:
        """The F ratio of these columns."""
        known = np.column_stack([self.given, *beside])
        both = np.column_stack([known, causes])
        before, after = (float(np.sum(self._left(each) ** 2)) for each in (known, both))
        if before - after <= len(both) * self.least**2:
            return 0.0
        spare, count = len(both) - both.shape[1], both.shape[1] - known.shape[1]
        return float((before - after) / count * spare / (after + 1e-300))

    def follows(self, rises: FloatArray) -> bool:
        left, after = self._left(self.given), self._left(np.column_stack([self.given, rises]))
        closely = left @ rises > 0 and after @ after < (1 - _TRIMMED_SHARE) * (left @ left)
        return bool(closely) and self.ratio(rises) > _CLEAR_F

    def _left(self, columns: FloatArray) -> FloatArray:
        return np.asarray(self.changes - columns @ np.linalg.lstsq(columns, self.changes)[0])
