"""What the history proves about each control. Advice is a causal claim made from observed data."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.habits import Habits, learn_habits
from engine.advisor.optimising.independence import FEWEST_TRIALS, dependence, movements
from engine.advisor.series import evenly, finite, scatter
from engine.advisor.unit import Unit
from engine.core.arrays import BoolArray, FloatArray, IntArray, block_means
from engine.core.progress import Progress, Update

_LARGEST_ERROR = 1 / 3
_SAMPLED_BLOCKS = 1500
_EXTREME_BLOCKS = 100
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
    errors, misses = np.empty((2, len(unit.models), count))
    for number in range(len(unit.models)):
        progress(Update("Checking the controls' effects", (number + 1) / (len(unit.models) + 1)))
        errors[number], misses[number] = _effect_errors(unit, habits, blocks, number)
    controls = []
    for place, (column, movement) in enumerate(zip(unit.controls, movements(unit, habits), strict=True)):
        values, moved = finite(unit.history[:, column]), finite(deviations[:, place])
        doubt = ""
        if np.ptp(values) == 0:
            doubt = "It has never moved in the data."
        elif not movement.is_independent:
            doubt = dependence(unit, column, movement)
        elif errors[:, place].min() > _LARGEST_ERROR:
            doubt = "The data shows no effect of it that stands out from the noise."
        # An extreme counts once the unit has spent some time there.
        tail = min(0.01, FEWEST_TRIALS * size / len(moved))
        below, above = np.quantile(moved, [tail, 1 - tail]).tolist()
        lowest, highest = np.quantile(values, [tail, 1 - tail]).tolist()
        test_size = 1.5 * movement.clear_swing
        error = min(float(np.hypot(errors[0, place], misses[0, place])), 1.0)
        controls.append(ControlEvidence(doubt, below, above, lowest, highest, error, test_size))
    noise = scatter(np.diff(block_means(unit.nox.held_out_residuals, size))) / np.sqrt(2)
    return Evidence(unit, habits, tuple(controls), float(noise))


def _effect_errors(unit: Unit, habits: Habits, blocks: FloatArray, number: int) -> FloatArray:
    """(2, controls): the standard error of each effect in one model, and how far the model has it wrong.

    With g the modelled effect of the control's deviation and e the residual, the measured effect is
    `1 + Σ g e / Σ g²` times the modelled one, with a standard error of `√Σₖ (Σ g e)² / Σ g²` over groups k of
    neighbouring rows. Both results are shares of the measured effect, and infinite where there is none.
    """
    model, columns = unit.models[number], unit.columns[number]
    signals, errors = model.signals, np.full((2, len(unit.controls)), np.inf)
    if len(signals) != len(unit.history) or signals.step_s != unit.nox.step_s:
        return errors
    residuals = block_means(model.assessment.residuals, unit.block_rows)
    known = _telling(habits, blocks, np.isfinite(residuals))
    if not len(known):
        return errors
    blocks = blocks[known]
    deviations, as_run = habits.deviations(blocks), model.delivered.steady_state(blocks[:, columns])
    # The stored residuals are the assessed fit's. Running the delivered one again would take seconds.
    residuals = residuals[known] + model.assessed.steady_state(blocks[:, columns]) - as_run
    for place, response in enumerate(habits.response):
        as_usual = blocks - np.outer(deviations[:, place], response)
        effect = as_run - model.delivered.steady_state(as_usual[:, columns])
        effect -= effect.mean()
        measured = effect @ (effect + residuals)
        if min(measured, effect @ effect) > 1e-18 * (as_run @ as_run):
            miss = effect @ residuals
            products = effect * (residuals - effect * miss / (effect @ effect))
            sums = (np.bincount(np.arange(len(known)) * k // len(known), products) for k in _TIME_GROUPS)
            errors[:, place] = (
                max(np.linalg.norm(grouped) for grouped in sums) / measured,
                abs(miss) / measured,
            )
    return errors


def _telling(habits: Habits, blocks: FloatArray, measured: BoolArray) -> IntArray:
    """An even sample of the blocks, and those with a control far from habit, where a step test would lie."""
    known = np.flatnonzero(np.isfinite(blocks).all(axis=1) & measured)
    sizes = np.abs(habits.deviations(blocks[known])[:, : len(habits.response)])
    return np.union1d(evenly(known, _SAMPLED_BLOCKS), known[np.argsort(-sizes, axis=0)[:_EXTREME_BLOCKS]])
