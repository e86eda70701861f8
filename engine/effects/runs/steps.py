"""Which controls a test stepped, and which only answered the others' steps."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.series import finite
from engine.data.points import FEWEST_RUNS
from engine.effects.region import OWN_SHARE, STEP_SHARE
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
_KEPT_SHARE = 0.5  # Of its planned steps. A loop that takes back more leaves it no steps of its own.
_ANSWER_SHARE = 0.5  # Of its scatter within a run. A smaller answer hides nothing.
_MISS_SHARE = 0.1  # The same of its range in the test, by which two runs may miss their settings.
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


def loops_in(unit: Unit, table: SteadyRuns, planned: FloatArray | None) -> list[Loop]:
    """`planned` is (runs, controls): what the run sheet asked for, and NaN for a run that is not on it."""
    names, kinds = [tag.name for tag in unit.control_tags], np.array([t.quantity for t in unit.control_tags])
    runs = table.measures([*names, unit.target.name])
    runs &= planned is None or np.isfinite(planned).all(axis=1)
    if runs.sum() < FEWEST_RUNS:
        return []
    settings, scatter = (table.pick(each, names)[runs] for each in (table.means, table.scatter))
    loads = unit.loads_of(np.nan_to_num(table.pick(table.means, [tag.name for tag in unit.tags])[runs]))
    steps = np.diff(settings if planned is None else planned[runs], axis=0)
    moved: BoolArray = np.asarray(steps.any(axis=0))
    if planned is None:
        moved = stepped(unit, settings, scatter, np.zeros(len(settings), dtype=np.int64))
    read = [unit.target, *(tag for tag in unit.constraint_tags if tag.quantity is Quantity.CO)]
    outputs = table.pick(table.means, [tag.name for tag in read])[runs].T
    rises = [np.diff(on_scale(each, log_floor_of(each))) for each in outputs if np.isfinite(each).all()]
    scaled = steps * moved / np.where(moved, steps.std(axis=0), 1)
    found = []
    for place, changes in enumerate(np.diff(settings, axis=0).T):
        if not (others := moved & (kinds != kinds[place])).any():
            continue
        least = max(_ANSWER_SHARE * np.median(scatter[:, place]), _MISS_SHARE * np.ptp(settings[:, place]))
        own = steps[:, place] * (planned is not None)
        answer = _Answer(changes, np.column_stack([own, np.diff(loads)]), least)
        # A loop works against what it reads, which is how it differs from a setting that was missed.
        ways = NOX_SIGNS.get(unit.control_tags[place].quantity, 0) * np.where(range(len(rises)), 1, -1)
        trims = [answer.follows(way * rise) for way, rise in zip(ways, rises, strict=True)]
        sums = {kind: scaled[:, kinds == kind].sum(axis=1) for kind in dict.fromkeys(kinds[others])}
        ratios = {k: answer.ratio(sums[k], *(sums[other] for other in sums if other != k)) for k in sums}
        answers = answer.ratio(scaled[:, others]) > _ANSWERING_F or max(ratios.values()) > _CLEAR_F
        if planned is None and moved[kinds == kinds[place]].any():
            # Its steps may have been meant, to make up for the others'. They would then be partly its own.
            answers &= answer.share(scaled[:, others]) > 1 - OWN_SHARE > max(map(answer.share, sums.values()))
        if answers or any(trims):
            suspects = [kind for kind in ratios if ratios[kind] > _LIKELY_F and not trims[0]]
            hidden = np.isin(kinds, suspects or kinds) | (np.arange(len(kinds)) == place)
            hidden &= answer.gain(list(compress(rises, trims)) or list(sums.values())) < _KEPT_SHARE
            loop = Loop(names[place], tuple(compress(names, hidden)), bool(hidden[moved].all()))
            found.append(((any(trims), not moved[place], kinds[place] == Quantity.OXYGEN), loop))
    # Without a plan, the steps seem to answer the loop just as well. The likeliest to be the loop is named.
    likeliest = max((signs for signs, _ in found), default=None)
    return [loop for signs, loop in found if planned is not None or signs == likeliest]


@dataclass(frozen=True, eq=False)
class _Answer:
    """What explains a control's `changes` beyond the `given` columns, the first of which is its plan."""

    changes: FloatArray
    given: FloatArray
    least: float

    def ratio(self, causes: FloatArray, *beside: FloatArray) -> float:
        """The F ratio of these columns, or 0 where they explain no more than the `least` that counts."""
        before, after, count = self._left(*beside), self._left(causes, *beside), causes.size // len(causes)
        spare = len(causes) - self.given.shape[1] - len(beside) - count
        is_large = before - after > len(causes) * self.least**2
        return float(is_large * (before - after) / count * spare / (after + 1e-300))

    def share(self, causes: FloatArray) -> float:
        return 1 - self._left(causes) / (self._left() + 1e-300)

    def follows(self, rises: FloatArray) -> bool:
        return (
            self._fit(rises)[0][-1] > 0
            and self.share(rises) > _TRIMMED_SHARE
            and self.ratio(rises) > _CLEAR_F
        )

    def gain(self, causes: list[FloatArray]) -> float:
        """The share of its planned steps that it made, beside its answer to these causes."""
        return self._fit(*causes)[0][0]

    def _left(self, *causes: FloatArray) -> float:
        return self._fit(*causes)[1]

    def _fit(self, *causes: FloatArray) -> tuple[list[float], float]:
        columns = np.column_stack([self.given, *causes])
        slopes = np.linalg.lstsq(columns, self.changes)[0]
        return slopes.tolist(), float(np.sum((self.changes - columns @ slopes) ** 2))
