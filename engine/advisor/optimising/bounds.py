"""The room that advice has: the operator's limits, the data's reach, and a margin for the models' errors."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.optimising.evidence import Evidence
from engine.advisor.optimising.surface import Surface
from engine.advisor.series import BLOCK_S, block_means, finite, rows_in
from engine.advisor.settings import AdvisorSettings
from engine.advisor.unit import Unit
from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.study.trained import TrainedModel

_USUAL_RANGE = (0.05, 0.95)
_CONFIDENCE = 0.95
_NEAR_SHARE = 0.15
_FEWEST_NEAR = 40


@dataclass(frozen=True)
class Guard:
    """A constraint's `low` and `high` limits, and the narrower `floor` and `ceiling` that its model must keep.

    `given` is False where the operator set no limit, so that the output's usual range applies.
    """

    low: float
    high: float
    floor: float
    ceiling: float
    spread: float
    given: bool


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each control can be set from `low` to `high`, in multiples of `grain`.

    `may_stay` is False for a control that stands outside the operator's limits.
    """

    low: FloatArray
    high: FloatArray
    grain: FloatArray
    may_stay: BoolArray
    guards: tuple[Guard, ...]

    def excess(self, modelled: FloatArray) -> FloatArray:
        """(constraints, candidates): how far each is broken at the worst moment, in units of its spread."""
        excess = np.zeros((len(self.guards), modelled.shape[1]))
        for place, (guard, values) in enumerate(zip(self.guards, modelled[1:], strict=True)):
            beyond = np.maximum(guard.floor - values, values - guard.ceiling)
            excess[place] = beyond.max(axis=1).clip(0) / guard.spread
        return excess


def check_limits(unit: Unit, settings: AdvisorSettings) -> None:
    """A limit that cannot be kept track of must not be passed over in silence."""
    if unguarded := [name for name in unit.unguarded if name in settings.limits]:
        raise InputError(
            f"{quoted(unguarded)} has a limit, but no model on the inputs of '{unit.nox.name}'. "
            "Train a model of it, or clear the limit."
        )


def bounds_of(evidence: Evidence, surface: Surface, settings: AdvisorSettings) -> Bounds:
    unit, present = evidence.unit, surface.present
    usual = evidence.habits.usual(surface.points).mean(axis=0)
    rows = []
    for tag, known, now, habit in zip(unit.control_tags, evidence.controls, present, usual, strict=False):
        limit = settings.limit(tag.name)
        (lowest, highest), step = limit.bounds, np.inf if limit.step is None else limit.step
        low = max(lowest, known.lowest, habit + known.below, now - step)
        high = min(highest, known.highest, habit + known.above, now + step)
        rows.append((low, high, round_size((known.highest - known.lowest) / 40), lowest <= now <= highest))
    table = np.array(rows).reshape(-1, 4)
    modelled = surface.modelled(surface.unmoved[None])[1:, 0]
    guards = tuple(
        _guard(model, settings, now, offset)
        for model, now, offset in zip(unit.models[1:], modelled, surface.offsets[1:], strict=True)
    )
    return Bounds(table[:, 0], table[:, 1], table[:, 2], table[:, 3] > 0, guards)


def round_size(size: float) -> float:
    """The largest of 1, 2, 5, 10, ... and their tenths that is at most `size`; 1 for no size at all."""
    if size <= 0:
        return 1.0
    power = 10.0 ** np.floor(np.log10(size))
    return float(max(factor * power for factor in (1, 2, 5) if factor * power <= size * (1 + 1e-9)))


def usual_range(model: TrainedModel) -> tuple[float, float]:
    """The limits of a constraint for which none is given. No emission can be too low."""
    low, high = (float(f"{value:.4g}") for value in np.quantile(finite(model.signals.target), _USUAL_RANGE))
    return -np.inf if model.target_tag.quantity.is_emission else low, high


def _guard(model: TrainedModel, settings: AdvisorSettings, now: FloatArray, offset: float) -> Guard:
    given = settings.limit(model.target).bounds != (-np.inf, np.inf)
    low, high = settings.limit(model.target).bounds if given else usual_range(model)
    if model.target_tag.quantity.is_emission and low <= 0:
        low = -np.inf
    under, over = _margin(model, low, -1), _margin(model, high, 1)
    # Today's offset may not last, or hold at other settings, so it can only make the margin wider.
    floor, ceiling = low + max(under, under / 2 - offset), high - max(over, over / 2 + offset)
    if not given:
        floor, ceiling = min(floor, now.min()), max(ceiling, now.max())
    return Guard(low, high, floor, ceiling, float(np.std(finite(model.signals.target))), given)


def _margin(model: TrainedModel, limit: float, side: int) -> float:
    """How far the output has been seen to pass its model near this limit, on rows the fit had not seen.

    Near the limit, because the error of a CO model grows with the CO.
    """
    size = rows_in(BLOCK_S, model.step_s)
    residuals = block_means(model.held_out_residuals, size)
    predicted = block_means(model.signals.target - model.held_out_residuals, size)
    known = np.isfinite(residuals)
    if np.isinf(limit) or not known.any():
        return 0.0 if np.isinf(limit) else model.half_width
    near = np.argsort(np.abs(predicted[known] - limit))[: max(_FEWEST_NEAR, int(_NEAR_SHARE * known.sum()))]
    return max(float(np.quantile(side * residuals[known][near], _CONFIDENCE)), 0.0)
