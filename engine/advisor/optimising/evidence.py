"""What the history proves about each control. Advice is a causal claim made from observed data."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.habits import Habits, learn_habits, regression
from engine.advisor.series import block_means, evenly, finite, scatter
from engine.advisor.unit import Unit
from engine.core.arrays import FloatArray
from engine.core.progress import Progress, Update
from engine.data.relations import correlation
from engine.models.running import free_run

FEWEST_TRIALS = 6
"""How often a control must have been moved on its own. Once could be a change of coal."""

_FREE_SHARE = 0.25
_LARGEST_ERROR = 1 / 3
_MOST_BLOCKS = 3000
_TIME_GROUPS = (20, 150)


@dataclass(frozen=True)
class ControlEvidence:
    """`doubt` says why the control gets no advice, or is empty.

    It has been run from `below` to `above` its usual value, and from `lowest` to `highest` in all. `error` is
    the standard error of its effect on NOx as a share of that effect. `test_size` is a move that would count
    as a trial.
    """

    doubt: str
    below: float
    above: float
    lowest: float
    highest: float
    error: float
    test_size: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """`noise` is the scatter of NOx from one settled period to the next, which no input explains."""

    unit: Unit
    habits: Habits
    controls: tuple[ControlEvidence, ...]
    noise: float

    def ranges(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From where to where each control has been run in conditions like those of these rows."""
        usual = self.habits.usual(points).mean(axis=0)[: len(self.controls)]
        pairs = list(zip(self.controls, usual, strict=True))
        low = [max(known.lowest, habit + known.below) for known, habit in pairs]
        high = [min(known.highest, habit + known.above) for known, habit in pairs]
        return np.array(low), np.array(high)


def gather_evidence(unit: Unit, progress: Progress) -> Evidence:
    progress(Update("Studying how the controls have moved", 0.0))
    habits, size, count = learn_habits(unit), unit.block_rows, len(unit.controls)
    deviations = habits.deviations(unit.history)[:, :count]
    blocks = block_means(unit.history, size)
    own = _own_movement(block_means(deviations, size), blocks[:, habits.conditions])
    errors = np.empty((len(unit.models), count))
    for number in range(len(unit.models)):
        progress(Update("Checking the controls' effects", (number + 1) / (len(unit.models) + 1)))
        errors[number] = _effect_errors(unit, habits, number)
    controls = []
    for place, column in enumerate(unit.controls):
        values, moved = finite(unit.history[:, column]), finite(deviations[:, place])
        spread = float(np.std(finite(blocks[:, column]))) if np.isfinite(blocks[:, column]).any() else 0.0
        doubt = ""
        if np.ptp(values) == 0:
            doubt = "It has never moved in the data."
        elif not _is_independent(own[:, place], spread):
            doubt = _dependence(unit, column, own[:, place], spread)
        elif errors[:, place].min() > _LARGEST_ERROR:
            doubt = "The data shows no effect of it that stands out from the noise."
        # An extreme counts once the unit has spent some time there.
        tail = min(0.01, FEWEST_TRIALS * size / len(moved))
        below, above = np.quantile(moved, [tail, 1 - tail]).tolist()
        lowest, highest = np.quantile(values, [tail, 1 - tail]).tolist()
        test_size = 0.75 * _clear_swing(own[:, place], spread)
        error = min(float(errors[0, place]), 1.0)
        controls.append(ControlEvidence(doubt, below, above, lowest, highest, error, test_size))
    noise = scatter(np.diff(block_means(unit.nox.held_out_residuals, size))) / np.sqrt(2)
    return Evidence(unit, habits, tuple(controls), float(noise))


def _own_movement(deviations: FloatArray, conditions: FloatArray) -> FloatArray:
    """What is left of each control's deviation that no other control, and no lag behind a ramp, explains."""
    ramps = np.diff(conditions, axis=0, prepend=conditions[:1])
    known = np.isfinite(deviations).all(axis=1) & np.isfinite(ramps).all(axis=1)
    own = np.full(deviations.shape, np.nan)
    for place in range(deviations.shape[1] * bool(known.any())):
        others = np.column_stack([np.delete(deviations, place, axis=1), ramps])[known]
        own[known, place] = deviations[known, place] - others @ regression(others, deviations[known, place])
    return own


def _is_independent(own: FloatArray, spread: float) -> bool:
    """Either operators bias the control all the time, or a few steps stand clear of its usual jitter."""
    usual = scatter(own)
    routine = usual >= _FREE_SHARE * spread and _swings(own, 1.5 * usual) >= FEWEST_TRIALS
    return routine or _swings(own, _clear_swing(own, spread)) >= FEWEST_TRIALS


def _clear_swing(own: FloatArray, spread: float) -> float:
    return max(0.75 * spread, 7 * min(scatter(own), _FREE_SHARE * spread))


def _swings(own: FloatArray, size: float) -> int:
    """How often the control went up and down in turn by over `size`, and stayed for two blocks."""
    held = np.sort(np.column_stack([own[1:], own[:-1]]))
    count, direction, peak, trough = 0, 0, -np.inf, np.inf
    for at_least, at_most in held[np.isfinite(held).all(axis=1)].tolist():
        peak, trough = max(peak, at_least), min(trough, at_most)
        if direction <= 0 and at_least > trough + size:
            count, direction, peak = count + 1, 1, at_least
        elif direction >= 0 and at_most < peak - size:
            count, direction, trough = count + 1, -1, at_most
    return count


def _dependence(unit: Unit, column: int, own: FloatArray, spread: float) -> str:
    others = [other for other in range(len(unit.tags)) if other != column]
    if not others or not np.isfinite(own).any() or scatter(own) >= _FREE_SHARE * spread:
        return "It has been moved too seldom for its effect to be told from a change of coal or weather."
    closeness = {other: abs(correlation(unit.history[:, column], unit.history[:, other])) for other in others}
    closest = max(others, key=lambda other: closeness[other] + 0.05 * (other == unit.load))
    if closeness[closest] < 0.5:
        return "It has hardly moved on its own, so its effect cannot be told from that of the other inputs."
    return f"It has only moved together with '{unit.tags[closest].name}', so its own effect is not known."


def _effect_errors(unit: Unit, habits: Habits, number: int) -> FloatArray:
    """For each control, how far the measurements bear out the effect that one model gives it.

    With g the modelled effect of the control's deviation and e the residual, the effect is `Σ g e / Σ g²` too
    small, and that has a standard error of `√Σₖ (Σ g e)² / Σ g²` over groups k of neighbouring rows.
    """
    model, columns = unit.models[number], unit.columns[number]
    signals = model.signals
    inputs = unit.history
    if number and not (len(signals) == len(inputs) and signals.step_s == unit.nox.step_s):
        return np.full(len(unit.controls), np.inf)
    residuals = block_means(signals.target - free_run(model.delivered, signals), unit.block_rows)
    blocks = block_means(inputs, unit.block_rows)
    known = evenly(np.flatnonzero(np.isfinite(blocks).all(axis=1) & np.isfinite(residuals)), _MOST_BLOCKS)
    errors = np.full(len(unit.controls), np.inf)
    if not len(known):
        return errors
    blocks, residuals = blocks[known], residuals[known]
    deviations, as_run = habits.deviations(blocks), model.delivered.steady_state(blocks[:, columns])
    for place, response in enumerate(habits.response):
        as_usual = blocks - np.outer(deviations[:, place], response)
        effect = as_run - model.delivered.steady_state(as_usual[:, columns])
        effect -= effect.mean()
        products = effect * residuals
        sums = (np.bincount(np.arange(len(known)) * k // len(known), products) for k in _TIME_GROUPS)
        deviation = max(float(np.linalg.norm(grouped)) for grouped in sums)
        if effect @ effect > 1e-18 * (as_run @ as_run):
            errors[place] = np.hypot(deviation, products.sum()) / (effect @ effect)
    return errors
