"""Whether a control has moved on its own, so that its effect can be told from those of the other inputs."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.habits import Habits, regression
from engine.advisor.series import scatter
from engine.advisor.unit import Unit
from engine.core.arrays import FloatArray, block_means
from engine.data.relations import correlation

FEWEST_TRIALS = 6
"""How often a control must have been moved on its own. Once could be a change of coal."""

_FREE_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Movement:
    """One control's block means, and their `spread`.

    `own` is what no other input explains, and `off_curve` what the load curve alone does not.
    """

    spread: float
    own: FloatArray
    off_curve: FloatArray

    @property
    def is_free(self) -> bool:
        """Whether a fair share of its movement is its own."""
        return scatter(self.own) >= _FREE_SHARE * self.spread

    @property
    def clear_swing(self) -> float:
        """A swing that stands clear of the control's usual jitter."""
        return max(0.75 * self.spread, 7 * min(scatter(self.own), _FREE_SHARE * self.spread))

    @property
    def is_independent(self) -> bool:
        """Either operators bias the control all the time, or a few clear steps were made.

        A single lasting step, less a regression on weather and mills, seems to swing. Off the curve, not.
        """
        size = 1.5 * scatter(self.own) if self.is_free else self.clear_swing
        return min(_swings(self.own, size), _swings(self.off_curve, size)) >= FEWEST_TRIALS


def movements(unit: Unit, habits: Habits) -> list[Movement]:
    blocks = block_means(unit.history, unit.block_rows)
    deviations = block_means(habits.deviations(unit.history), unit.block_rows)[:, : len(unit.controls)]
    # A control that follows the load with a lag leaves its curve on every ramp.
    ramps = np.diff(blocks[:, habits.conditions], axis=0, prepend=blocks[:1, habits.conditions])
    known = np.isfinite(deviations).all(axis=1) & np.isfinite(ramps).all(axis=1)
    if not known.any():
        return [Movement(0.0, np.empty(0), np.empty(0))] * len(unit.controls)
    blocks, deviations, ramps = blocks[known], deviations[known], ramps[known]
    found = []
    for place, values in enumerate(blocks[:, list(unit.controls)].T):
        own = _unexplained(
            deviations[:, place], np.column_stack([np.delete(deviations, place, axis=1), ramps])
        )
        found.append(Movement(float(values.std()), own, _unexplained(values, habits.curve_terms(blocks))))
    return found


def dependence(unit: Unit, column: int, movement: Movement) -> str:
    """Why a control that is not independent gets no advice."""
    others = [other for other in range(len(unit.tags)) if other != column]
    if not others or movement.is_free:
        return "It has been moved too seldom for its effect to be told from a change of coal or weather."
    closeness = {other: abs(correlation(unit.history[:, column], unit.history[:, other])) for other in others}
    closest = max(others, key=lambda other: closeness[other] + 0.05 * (other == unit.load))
    if closeness[closest] < 0.5:
        return "It has hardly moved on its own, so its effect cannot be told from that of the other inputs."
    return f"It has only moved together with '{unit.tags[closest].name}', so its own effect is not known."


def _unexplained(values: FloatArray, columns: FloatArray) -> FloatArray:
    return np.asarray(values - columns @ regression(columns, values))


def _swings(values: FloatArray, size: float) -> int:
    """How often they went up and down in turn by over `size`, and stayed for two blocks."""
    count, direction, peak, trough = 0, 0, -np.inf, np.inf
    for at_least, at_most in np.sort(np.column_stack([values[1:], values[:-1]])).tolist():
        peak, trough = max(peak, at_least), min(trough, at_most)
        if direction <= 0 and at_least > trough + size:
            count, direction, peak = count + 1, 1, at_least
        elif direction >= 0 and at_most < peak - size:
            count, direction, trough = count + 1, -1, at_most
    return count
