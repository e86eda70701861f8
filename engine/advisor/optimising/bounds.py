"""The room that advice has: the operator's limits, the data's reach, and a margin for the models' errors."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.optimising.evidence import Evidence
from engine.advisor.optimising.surface import Surface
from engine.advisor.series import BLOCK_S, finite, rows_in
from engine.advisor.settings import AdvisorSettings
from engine.advisor.unit import Unit
from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.study.trained import TrainedModel

_STOPS = 40
_USUAL_RANGE = (0.05, 0.95)
_CONFIDENCE = 0.95
_NEAR_SHARE = 0.15
_FEWEST_NEAR = 40


@dataclass(frozen=True)
class Guard:
    """A constraint's `low` and `high` limits, and the narrower `floor` and `ceiling` for its model."""

    low: float
    high: float
    floor: float
    ceiling: float
    spread: float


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
    limits = [settings.limit(tag.name) for tag in unit.control_tags]
    lowest, highest = np.array([limit.bounds for limit in limits]).reshape(-1, 2).T
    steps = np.array([np.inf if limit.step is None else limit.step for limit in limits])
    covered_low, covered_high = evidence.ranges(surface.points)
    grain = np.array([round_size((known.highest - known.lowest) / _STOPS) for known in evidence.controls])
    # Advice is in round numbers, or else exactly at a limit that the operator typed.
    low = np.maximum(lowest, _on_grain(np.maximum(covered_low, present - steps), grain, np.ceil))
    high = np.minimum(highest, _on_grain(np.minimum(covered_high, present + steps), grain, np.floor))
    modelled = surface.modelled(surface.unmoved[None])[1:, 0]
    guards = tuple(
        _guard(model, settings, now, offset)
        for model, now, offset in zip(unit.models[1:], modelled, surface.offsets[1:], strict=True)
    )
    return Bounds(low, high, grain, (lowest <= present) & (present <= highest), guards)


def _on_grain(values: FloatArray, grain: FloatArray, rounding: np.ufunc) -> FloatArray:
    return np.asarray((rounding((values / grain).round(6)) * grain).round(10))


def round_size(size: float) -> float:
    """The largest of 1, 2, 5, 10, ... and their tenths that is at most `size`; 1 for no size at all."""
    if size <= 0:
        return 1.0
    power = 10.0 ** np.floor(np.log10(size))
    return float(max(factor * power for factor in (1, 2, 5) if factor * power <= size * (1 + 1e-9)))


def limits_of(model: TrainedModel, settings: AdvisorSettings) -> tuple[float, float]:
    """A constraint's limits: the operator's, or else its usual range. No emission can be too low."""
    emission = model.target_tag.quantity.is_emission
    if settings.limit(model.target).bounded:
        low, high = settings.limit(model.target).bounds
        return -np.inf if emission and low <= 0 < high < np.inf else low, high
    low, high = (float(f"{value:.4g}") for value in np.quantile(finite(model.signals.target), _USUAL_RANGE))
    return -np.inf if emission else low, high


def _guard(model: TrainedModel, settings: AdvisorSettings, now: FloatArray, offset: float) -> Guard:
    low, high = limits_of(model, settings)
    under, over = _margin(model, low, -1), _margin(model, high, 1)
    # Today's offset may not last, or hold at other settings, so it can only make the margin wider.
    floor, ceiling = low + max(under, under / 2 - offset), high - max(over, over / 2 + offset)
    if not settings.limit(model.target).bounded:
        # A limit that nobody set must not force a move: it is enough to make nothing worse.
        floor, ceiling = min(floor, now.min()), max(ceiling, now.max())
    return Guard(low, high, floor, ceiling, float(np.std(finite(model.signals.target))))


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
