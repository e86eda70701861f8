"""Between the one signal of an actuator that models read and the tag that the operator sets.

The two differ by an offset. That of a demand or a set-point is fixed, and mostly 0. That of a bias goes with
the load, since a bias is added to a load curve.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.advisor.case import Case
from engine.advisor.recording import latest_running
from engine.advisor.settings import AdvisorSettings, Limit
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import median, round_size, scatter
from engine.data.analysis.correlation import correlation
from engine.data.pipeline import PreparedData
from engine.effects.effect import Effect, Unknown
from engine.effects.evidence import Evidence
from engine.effects.operating_curves import curve_terms
from engine.plant.description import Actuator
from engine.plant.measures import same_unit
from engine.plant.tag import Aspect, Signal, Tag
from engine.plant.wording import amount

_STOPS = 100  # In a signal's usual value, which gives an offset that keeps round settings round.
_OTHER_SCALE = 0.5  # Of a signal's spread. A setting that it usually misses by more is on another scale.
_TOLERATED_DEVIATIONS = 4.0  # Of how far a signal usually lies from its setting.
_SLACK_SHARE = 0.1  # Of a signal's usual value. So small a miss is no sign of either.
_BIAS_GAINS = (0.7, 1.4)  # Of a signal for one unit of its bias. Noise and lags keep a true 1 within these.
_SHOWN_CORRELATION = 0.7  # From here on, a bias explains half of what its signal does beside the load curve.
_RESTING_SHARE = 0.25  # Of the tolerated miss. A bias that changes by less is only jittering.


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

    At a moment, the signals are `commanded` to these values. Of one that is `not_following` its tag,
    a sentence says so.
    """

    settings: tuple[Setting, ...]
    limits: AdvisorSettings
    commanded: dict[int, float]
    not_following: dict[int, str]

    @property
    def tags(self) -> tuple[Tag, ...]:
        return tuple(setting.tag for setting in self.settings)

    def pinned(self, evidence: Evidence) -> dict[int, str]:
        """Why controls must stay: they do not follow, or a twin that would go along with them does not."""
        leaders = {evidence.controls[place].leader: why for place, why in self.not_following.items()}
        return {place: why for place, why in leaders.items() if place is not None} | self.not_following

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
    """How a tag stands to a control's signal, which follows it if it misses by at most the `tolerance`.

    A tag is `assumed` where the history neither shows nor denies that one unit of it is one of the signal.
    Its limits are kept, but no move is given in its terms.
    """

    offset: float
    tolerance: float = np.inf
    assumed: bool = False


class SignalOffsets:
    """What the project's history shows of each control's other signals."""

    def __init__(self, case: Case) -> None:
        self._case, self._unit = case, case.unit
        self._fixed: dict[str, _Fit | None] = {}
        self._rows_of: dict[str, tuple[FloatArray, FloatArray, FloatArray]] = {}

    def at_load(self, load: float, *, for_curve: bool = False) -> Faceplates:
        """A load curve gives a set-point, so `for_curve` a bias serves only where there is none."""
        settings, offsets = [], dict[str, float]()
        for place, own in enumerate(self._unit.control_tags):
            fits = self._fits(place, load)
            offsets |= {tag.name: fit.offset for tag, fit in fits.items()}
            tag = _set_among(fits, bias_last=for_curve) or own
            settings.append(Setting(tag, fits[tag].offset))
        return Faceplates(tuple(settings), self._limits(offsets, load), {}, {})

    def at_moment(self, point: FloatArray, recent: Mapping[str, FloatArray]) -> Faceplates:
        """Where the inputs stand at `point`. A tag that is set counts only if it has `recent` values."""
        unit, settings, offsets, commanded, not_following = self._unit, [], dict[str, float](), {}, {}
        load = float(unit.loads_of(point[None])[0])
        for place, (column, own) in enumerate(zip(unit.controls, unit.control_tags, strict=True)):
            fits, signal = self._fits(place, load), float(point[column])
            offsets |= {tag.name: fit.offset for tag, fit in fits.items()}
            read = {tag: fit for tag, fit in fits.items() if tag.name in recent}
            checked = {tag: fit for tag, fit in read.items() if np.isfinite(fit.tolerance)}
            if command := _set_among(checked, bias_last=True):
                if reason := _not_following(own, signal, command, fits[command], recent[command.name]):
                    not_following[place] = reason
                elif command.signal is not Signal.BIAS:
                    # A damper sticks a little off its demand, and O2 is still on its way to its set-point.
                    signal = commanded[place] = float(recent[command.name][-1]) - fits[command].offset
            offsets |= {tag.name: float(recent[tag.name][-1]) - signal for tag in read if tag != own}
            tag = _set_among(read) or own
            settings.append(Setting(tag, offsets[tag.name]))
        return Faceplates(tuple(settings), self._limits(offsets, load), commanded, not_following)

    def offset(self, name: str, load: float) -> float:
        """Of any signal of a control; NaN where it is not known."""
        place = self._unit.place_of(name)
        fits = {} if place is None else self._fits(place, load)
        return next((fit.offset for tag, fit in fits.items() if tag.name == name), np.nan)

    def _limits(self, offsets: Mapping[str, float], load: float) -> AdvisorSettings:
        """The limits on all signals of one actuator hold together."""
        unit, settings = self._unit, self._case.capped
        limits = dict(settings.limits)
        if stray := next((t for t in unit.description.tags if t.name in limits and self._is_stray(t)), None):
            raise InputError(
                f"'{stray.title}' is no signal of any control, so its limit cannot be kept. Give the limit "
                "for the control instead, and clear this one."
            )
        for own, actuator in zip(unit.control_tags, unit.actuators, strict=True):
            typed = {tag: limits.pop(tag.name) for tag in actuator.tags if tag.name in limits}
            if lost := [tag for tag in typed if tag.name not in offsets]:
                raise InputError(
                    f"The data does not show how '{lost[0].title}' goes with '{own.title}', so its limit "
                    f"cannot be kept. Give the limit for '{own.name}' instead."
                )
            if shifted := {tag: limit.shifted(-offsets[tag.name]) for tag, limit in typed.items()}:
                self._check_overlap(own, shifted, load)
                limits[own.name] = Limit.of_all(shifted.values())
        return replace(settings, limits=limits)

    def _is_stray(self, tag: Tag) -> bool:
        """Whether it may well move with a control, although nothing ties it to one or models it."""
        unit = self._unit
        is_modelled = tag in unit.constraint_tags or tag.name in unit.unguarded
        is_held = tag.actuator and any(tag.actuator == each.actuator for each in unit.tags)
        is_alike = any(tag.quantity is each.quantity for each in unit.control_tags)
        return is_alike and not (is_modelled or is_held) and unit.place_of(tag.name) is None

    def _check_overlap(self, own: Tag, limits: Mapping[Tag, Limit], load: float) -> None:
        floor = max(limits, key=lambda tag: limits[tag].bounds[0])
        ceiling = min(limits, key=lambda tag: limits[tag].bounds[1])
        if (low := limits[floor].bounds[0]) > (high := limits[ceiling].bounds[1]):
            column = self._unit.load
            at = "" if column is None else f" at {amount(load, self._unit.tags[column])}"
            raise InputError(
                f"The low limit of '{floor.title}' and the high limit of '{ceiling.title}' cannot both be "
                f"kept{at}: '{own.title}' would have to be above {amount(low, own)} and below "
                f"{amount(high, own)}. Change one of them."
            )

    def _fits(self, place: int, load: float) -> dict[Tag, _Fit]:
        own = self._unit.control_tags[place]
        fits = {tag: self._fit(own, tag, load) for tag in self._unit.actuators[place].tags}
        return {tag: fit for tag, fit in fits.items() if fit}

    def _fit(self, own: Tag, tag: Tag, load: float) -> _Fit | None:
        if tag == own or (tag.is_reading and own.is_reading):
            return _Fit(0.0)
        if tag.unit and own.unit and not same_unit(tag.unit, own.unit):
            return None
        signal, gaps, loads = self._rows(own, tag)
        if not len(signal):
            return None
        has_bias = Signal.BIAS in (own.signal, tag.signal)
        if tag.name not in self._fixed:
            other = (signal + gaps).round(10)
            pair = (other, signal) if tag.signal is Signal.BIAS else (signal, other)
            self._fixed[tag.name] = _bias_fit(*pair, loads) if has_bias else _fixed_fit(signal, gaps)
        fit = self._fixed[tag.name]
        if fit is None or not has_bias:
            return fit
        near = gaps[self._unit.near_load(loads, np.nan_to_num(load))]
        tolerance = _tolerance(scatter(near - median(near)), signal) if own.is_reading else np.inf
        return replace(fit, offset=_rounded(median(near), signal), tolerance=tolerance)

    def _rows(self, own: Tag, tag: Tag) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The signal, what the tag reads more, and the load, where all are known and the unit runs."""
        if tag.name not in self._rows_of:
            unit, read = self._unit, self._history.standing
            signal, (low, high) = read(own.name), unit.load_range
            loads = np.zeros(len(signal)) if unit.load is None else read(unit.tags[unit.load].name)
            gaps = read(tag.name) - signal
            kept = np.isfinite(gaps) & (low <= loads) & (loads <= high)
            self._rows_of[tag.name] = signal[kept], gaps[kept], loads[kept]
        return self._rows_of[tag.name]

    @cached_property
    def _history(self) -> PreparedData:
        return latest_running(self._unit, self._case.history, self._case.recipe)


def _set_among(fits: Mapping[Tag, _Fit], *, bias_last: bool = False) -> Tag | None:
    """The one that the operator sets. A tag that is only guessed to be a bias comes last in any case."""
    tags = tuple(tag for tag, fit in fits.items() if not (tag.is_reading or fit.assumed))
    first = tuple(
        t for t in tags if t.signal is not Signal.BIAS or not (bias_last or Aspect.SIGNAL in t.guessed)
    )
    return Actuator("", first or tags).setting if tags else None


def _not_following(own: Tag, signal: float, command: Tag, fit: _Fit, recent: FloatArray) -> str:
    """A bias gives no exact level, since a probe drifts. So its signal must have had time to settle."""
    if command.signal is Signal.BIAS and np.ptp(recent) > _RESTING_SHARE * fit.tolerance:
        return f"'{command.title}' has just been moved. Ask again once '{own.title}' has settled."
    if abs((wanted := float(recent[-1]) - fit.offset) - signal) > fit.tolerance:
        return (
            f"'{own.title}' reads {amount(signal, own)}, where '{command.title}' asks for "
            f"{amount(wanted, own)}. Check that its drive or its loop follows, and ask again."
        )
    return ""


def _fixed_fit(signal: FloatArray, gaps: FloatArray) -> _Fit | None:
    offset = median(gaps)
    miss = scatter(gaps - offset)
    if miss > max(_OTHER_SCALE * float(signal.std()), _SLACK_SHARE * abs(median(signal))):
        return None
    return _Fit(_rounded(offset, signal) if abs(offset) > miss else 0.0, _tolerance(miss, signal))


def _bias_fit(bias: FloatArray, biased: FloatArray, loads: FloatArray) -> _Fit | None:
    """None unless a unit of the bias adds about a unit to the load curve. The offset is left to each load."""
    if np.ptp(bias) == 0:
        return _Fit(0.0, assumed=True)
    curve = curve_terms(loads)
    both = np.column_stack([bias, biased])
    cause, effect = (both - curve @ np.linalg.lstsq(curve, both)[0]).T
    if not _BIAS_GAINS[0] * (cause @ cause) < cause @ effect < _BIAS_GAINS[1] * (cause @ cause):
        return None
    return _Fit(0.0, assumed=not correlation(cause, effect) > _SHOWN_CORRELATION)


def _tolerance(miss: float, signal: FloatArray) -> float:
    return max(_TOLERATED_DEVIATIONS * miss, _SLACK_SHARE * abs(median(signal)))


def _rounded(offset: float, signal: FloatArray) -> float:
    grain = round_size(abs(median(signal)) / _STOPS or abs(offset) / _STOPS)
    return round(round(offset / grain) * grain, 10)
