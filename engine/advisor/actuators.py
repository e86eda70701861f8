"""Between the one signal of an actuator that models read and the tag that the operator sets.

The two differ by an offset. That of a demand or a set-point is fixed, and mostly 0. That of a bias goes with
the load, since a bias is added to a load curve.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.advisor.case import Case
from engine.advisor.settings import AdvisorSettings, Limit
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import median, round_size, scatter
from engine.data.pipeline import PreparedData, prepare
from engine.effects.effect import Effect, Unknown
from engine.plant.measures import same_unit
from engine.plant.tag import Signal, Tag
from engine.plant.wording import amount

_SET_FIRST = (Signal.BIAS, Signal.SET_POINT, Signal.DEMAND)
_CURVE_FIRST = (Signal.SET_POINT, Signal.DEMAND, Signal.BIAS)
_STOPS = 100  # In a signal's usual value, which gives an offset that keeps round settings round.
_OTHER_SCALE = 0.5  # Of a signal's spread. A setting that it usually misses by more is on another scale.
_ASTRAY_DEVIATIONS = 4.0  # Of how far a signal usually lies from its setting.
_SLACK_SHARE = 0.1  # Of a signal's usual value. So small a miss is no sign of either.


@dataclass(frozen=True)
class Setting:
    """The `tag` that is set for a control reads `offset` more than the control's signal."""

    tag: Tag
    offset: float = 0.0

    def value(self, signal: float) -> float:
        return round(float(signal) + self.offset, 10) + 0.0


@dataclass(frozen=True, eq=False)
class Faceplates:
    """The `settings` of all controls in given conditions, and the operator's `limits` as ones on the signals.

    At a moment, the signals are `commanded` to these values. For one that is `astray`, a sentence says so.
    """

    settings: tuple[Setting, ...]
    limits: AdvisorSettings
    commanded: dict[int, float]
    astray: dict[int, str]

    @property
    def tags(self) -> tuple[Tag, ...]:
        return tuple(setting.tag for setting in self.settings)

    def values(self, signals: Sequence[float] | FloatArray) -> tuple[float, ...]:
        return tuple(setting.value(signal) for setting, signal in zip(self.settings, signals, strict=True))

    def signals(self, values: Mapping[str, float]) -> FloatArray:
        """From values by the names of the tags that are set. NaN for a control that has none."""
        return np.array([values.get(each.tag.name, np.nan) - each.offset for each in self.settings]).round(10)

    def named(self, effects: Sequence[Effect | Unknown]) -> tuple[Effect | Unknown, ...]:
        """Each control's effect under the tag that is set, one unit of which is one unit of the signal."""
        return tuple(replace(effect, tag=tag) for effect, tag in zip(effects, self.tags, strict=True))


@dataclass(frozen=True)
class _Fit:
    """How a tag stands to a control's signal. The signal is `astray` if it misses the tag by more."""

    offset: float
    astray: float = np.inf


class SignalOffsets:
    """What the project's history shows of each control's other signals."""

    def __init__(self, case: Case) -> None:
        self._case, self._unit = case, case.unit
        self._fixed: dict[str, _Fit | None] = {}

    def at_load(self, load: float, *, for_curve: bool = False) -> Faceplates:
        """A load curve gives a set-point, so `for_curve` a bias serves only where there is none."""
        settings, offsets = [], dict[str, float]()
        for place in range(len(self._unit.controls)):
            fits = self._fits(place, load)
            offsets |= {tag.name: fit.offset for tag, fit in fits.items()}
            tag = self._first(place, list(fits), _CURVE_FIRST if for_curve else _SET_FIRST)
            settings.append(Setting(tag, fits[tag].offset))
        return Faceplates(tuple(settings), self._limits(offsets), {}, {})

    def at_moment(self, point: FloatArray, readings: Mapping[str, float]) -> Faceplates:
        """Where the inputs stand at `point`. A tag without a value among the `readings` is not used."""
        unit, settings, offsets, commanded, astray = self._unit, [], dict[str, float](), {}, {}
        for place, (column, own) in enumerate(zip(unit.controls, unit.control_tags, strict=True)):
            fits, signal = self._fits(place, float(unit.loads_of(point[None])[0])), float(point[column])
            offsets |= {tag.name: fit.offset for tag, fit in fits.items()}
            read = [tag for tag in fits if np.isfinite(readings.get(tag.name, np.nan))]
            told = self._first(place, [tag for tag in read if np.isfinite(fits[tag].astray)], _SET_FIRST)
            if told != own:
                # A damper sticks a little off its demand, and O2 is still on its way to its set-point.
                wanted = readings[told.name] - fits[told].offset
                if abs(wanted - signal) <= fits[told].astray:
                    signal = commanded[place] = wanted
                else:
                    astray[place] = (
                        f"'{own.title}' reads {amount(signal, own)}, where '{told.title}' asks for "
                        f"{amount(wanted, own)}. Check that its drive or its loop follows, and ask again."
                    )
            now = {tag.name: readings[tag.name] - signal for tag in read if not tag.is_reading and tag != own}
            offsets |= now
            tag = self._first(place, read, _SET_FIRST)
            settings.append(Setting(tag, offsets[tag.name]))
        return Faceplates(tuple(settings), self._limits(offsets), commanded, astray)

    def offset(self, name: str, load: float) -> float:
        """Of any signal of a control; NaN where it is not known."""
        place = self._unit.place_of(name)
        fits = {} if place is None else self._fits(place, load)
        return next((fit.offset for tag, fit in fits.items() if tag.name == name), np.nan)

    def _first(self, place: int, tags: Sequence[Tag], order: Sequence[Signal]) -> Tag:
        ranked = (tag for signal in order for tag in tags if tag.signal is signal)
        return next(ranked, self._unit.control_tags[place])

    def _limits(self, offsets: Mapping[str, float]) -> AdvisorSettings:
        """The limits on all signals of one actuator hold together."""
        settings = self._case.settings
        limits = dict(settings.limits)
        for own, actuator in zip(self._unit.control_tags, self._unit.actuators, strict=True):
            typed = {tag: limits.pop(tag.name) for tag in actuator.tags if tag.name in limits}
            if lost := [tag for tag in typed if tag.name not in offsets]:
                raise InputError(
                    f"The data does not show how '{lost[0].title}' goes with '{own.title}', so its limit "
                    f"cannot be kept. Give the limit for '{own.name}' instead."
                )
            if typed:
                limits[own.name] = Limit.of_all(one.shifted(-offsets[t.name]) for t, one in typed.items())
        return replace(settings, limits=limits)

    def _fits(self, place: int, load: float) -> dict[Tag, _Fit]:
        own = self._unit.control_tags[place]
        fits = {tag: self._fit(own, tag, load) for tag in self._unit.actuators[place].tags}
        return {tag: fit for tag, fit in fits.items() if fit}

    def _fit(self, own: Tag, tag: Tag, load: float) -> _Fit | None:
        if tag == own or (tag.is_reading and own.is_reading):
            return _Fit(0.0)
        if tag.unit and own.unit and not same_unit(tag.unit, own.unit):
            return None
        if Signal.BIAS in (own.signal, tag.signal):
            return self._fit_at_load(own, tag, load)
        if tag.name not in self._fixed:
            self._fixed[tag.name] = self._fixed_fit(own, tag)
        return self._fixed[tag.name]

    def _fit_at_load(self, own: Tag, tag: Tag, load: float) -> _Fit | None:
        signal, gaps, loads = self._rows(own, tag)
        if not len(signal):
            return None
        return _Fit(_rounded(median(gaps[self._unit.near_load(loads, np.nan_to_num(load))]), signal))

    def _fixed_fit(self, own: Tag, tag: Tag) -> _Fit | None:
        signal, gaps, _ = self._rows(own, tag)
        if not len(signal):
            return None
        offset, slack = median(gaps), _SLACK_SHARE * abs(median(signal))
        miss = scatter(gaps - offset)
        if miss > max(_OTHER_SCALE * float(signal.std()), slack):
            return None
        offset = _rounded(offset, signal) if abs(offset) > miss else 0.0
        return _Fit(offset, max(_ASTRAY_DEVIATIONS * miss, slack))

    def _rows(self, own: Tag, tag: Tag) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The signal, what the tag reads more, and the load, where all are known and the unit runs."""
        signal, loads, (low, high) = self._history.raw(own.name), self._loads, self._load_range
        gaps = self._history.raw(tag.name) - signal
        kept = np.isfinite(gaps) & (low <= loads) & (loads <= high)
        return signal[kept], gaps[kept], loads[kept]

    @cached_property
    def _history(self) -> PreparedData:
        return prepare(self._case.history, self._case.recipe)

    @cached_property
    def _load_range(self) -> tuple[float, float]:
        return self._unit.load_range

    @cached_property
    def _loads(self) -> FloatArray:
        load = self._unit.load
        return (
            np.zeros(len(self._case.history))
            if load is None
            else self._history.raw(self._unit.tags[load].name)
        )


def _rounded(offset: float, signal: FloatArray) -> float:
    grain = round_size(abs(median(signal)) / _STOPS or abs(offset) / _STOPS)
    return round(round(offset / grain) * grain, 10)
