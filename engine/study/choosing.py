"""Which of the kinds that were tried to keep. Nothing here reads the test period.

The lowest of several noisy errors is often luck. So the kinds stand in a line, from the one whose errors vary
least between periods to the one whose errors vary most, and each must clearly beat the best so far.
"""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.evaluation.contrast import contrast
from engine.models.model import Kind
from engine.study.trained import TrainedModel

_LINE = (Kind.LINEAR, Kind.FEEDFORWARD, Kind.RECURRENT, Kind.NARX, Kind.GREYBOX)
_NEGLIGIBLE = 0.01
_SLIGHT = 0.05


def shows_dynamics(linear: TrainedModel) -> bool:
    """Whether the past has helped the linear model enough for the kinds that read their own to be tried."""
    found = linear.assessment
    static = (found.measured - found.ridge)[: found.periods.test_start]
    # Changes from row to row, because drift would hide the delays in the errors themselves.
    delays_help = contrast(np.diff(static), np.diff(_fitted(linear))).gain > _SLIGHT
    return linear.assessed.order > 0 or delays_help or contrast(static, _fitted(linear)).gain > _SLIGHT


def choose(models: Sequence[TrainedModel]) -> tuple[int, str]:
    """The position of the model to keep, and the reason."""
    stable = (model for model in models if model.instability is None)
    holder, *challengers = sorted(stable, key=lambda model: _LINE.index(model.kind))
    reason = "No other kind validates clearly better than the linear model."
    for challenger in challengers:
        if gain := _gain(holder, challenger):
            reason = (
                f"'{challenger.kind.label}' validates {gain:.0%} better than '{holder.kind.label}', "
                "and no other kind is clearly better."
            )
            holder = challenger
    return models.index(holder), reason


def _gain(holder: TrainedModel, challenger: TrainedModel) -> float:
    """The share by which the challenger is better, or 0 where the holder keeps its place."""
    found = contrast(_held_out(holder), _held_out(challenger))
    # A network contains the linear model that it starts from, so a sizeable gain on it needs no more proof.
    sizeable = holder.kind is Kind.LINEAR and challenger.kind is not Kind.GREYBOX and found.gain > _SLIGHT
    if found.gain < _NEGLIGIBLE or not (found.clear or sizeable):
        return 0.0
    # One period is a single draw of season and drift. Winning it counts only if the rest fits as well.
    one_period = np.isnan(_held_out(challenger)[: challenger.periods.validation_start]).all()
    if one_period and contrast(_fitted(holder), _fitted(challenger)).gain < -_SLIGHT:
        return 0.0
    return found.gain


def _held_out(model: TrainedModel) -> FloatArray:
    return model.held_out_residuals[: model.periods.test_start]


def _fitted(model: TrainedModel) -> FloatArray:
    return model.assessment.residuals[: model.periods.test_start]
