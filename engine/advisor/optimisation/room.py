"""How far a test may move a control."""

import math

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.optimisation.bounds import guards_air
from engine.advisor.settings import AdvisorSettings
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import finite, round_size
from engine.core.text import figure
from engine.effects.evidence import Evidence
from engine.effects.unit import Unit
from engine.plant.measures import standard_unit
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount

_OPENINGS = (Quantity.OVERFIRE_AIR, Quantity.DAMPER)
_STILL_SHARE = 0.05  # Of its value. A control that has moved less than this has no range to test in.
_USUAL_RANGE = (0.05, 0.95)  # Quantiles of the history at a load. The rest are ramps and mill changes.
_DOSE_SHARE = 0.12  # Of a reagent's flow, either way. That can double NOx after an SCR, and more would slip.
_AIR_STEP = 0.4  # Percent of O2. Twice as much may be added, since more air than usual is safe.
_DAMPER_SHARE = 0.2  # Of its usual widest opening: about a tenth of its travel, and well over its sticking.
_TILT_STEP = 5.0  # Degrees, or percent of its travel.
_TILT_UNITS = ("°", "%")
_MOST_TILT = 30.0  # Degrees either way, at which burners usually meet their stops.
_TRAVELS = {"%": (0.0, 100.0), "ma": (4.0, 20.0)}
_CURVE_SHARE = 0.25  # Of the range of any other control, over all loads.
_STOPS = 20  # Over the tested range, which gives round settings that an operator can hit.


def trial_step(unit: Unit, place: int) -> float:
    """How far a tuning engineer moves a control off its curve, even one that has never left it."""
    tag = unit.control_tags[place]
    low, high = np.quantile(finite(unit.history[:, unit.controls[place]]), _USUAL_RANGE).tolist()
    if tag.quantity in _OPENINGS:
        return float(_DAMPER_SHARE * abs(high))
    # Without a unit, a tilt that stays below 1 may be in radians, or a share of its travel.
    is_plain = standard_unit(tag.unit) in _TILT_UNITS if tag.unit else max(-low, high) > 1
    if tag.quantity is Quantity.TILT and is_plain:
        return _TILT_STEP
    own = _CURVE_SHARE * (high - low) if high - low > _STILL_SHARE * abs(high) else 0.0
    return _AIR_STEP if tag.quantity is Quantity.OXYGEN else own


def _stops(tag: Tag, lowest: float, highest: float) -> tuple[float, float]:
    """The ends of a control's travel, as far as its unit and its usual settings tell them."""
    if travel := _TRAVELS.get(tag.unit.casefold()):
        # A shut damper may read a little below zero.
        return travel if lowest >= 0 or tag.quantity in _OPENINGS else (-travel[1], travel[1])
    if tag.quantity is Quantity.TILT:
        return (-_MOST_TILT, _MOST_TILT) if highest <= _MOST_TILT else (0, 100)
    if tag.quantity in _OPENINGS:
        return 0, 1 if highest <= 1 else 100 if highest <= 100 else math.inf
    return -math.inf, math.inf


def room_of(
    evidence: Evidence, settings: AdvisorSettings, place: int, usual: float, load: float
) -> tuple[float, ...]:
    """The lowest setting, the baseline, the highest, and the grain of those between.

    They lie inside the typed limits, or else inside the history at this load or a trial step, since the O2 of
    full load starves a flame at low load. No two are more than the largest step apart.
    """
    unit = evidence.unit
    tag = unit.control_tags[place]
    lowest, highest = np.quantile(unit.rows_near(load)[:, unit.controls[place]], _USUAL_RANGE).tolist()
    limit, step = settings.limit(tag.name), trial_step(unit, place)
    floor, ceiling = limit.bounds
    usual = min(max(usual, floor), ceiling)
    if not step and not limit.bounded:
        raise InputError(f"Type the low and the high limit of '{tag.title}', and a test can move it.")
    low, high = usual - step, usual + step * (2 if tag.quantity is Quantity.OXYGEN else 1)
    low, high = np.clip([low, high], *_stops(tag, lowest, highest)).tolist()
    low = floor if limit.low is not None else min(lowest, low)
    high = ceiling if limit.high is not None else max(highest, high)
    if tag.quantity is Quantity.REAGENT_FLOW:
        # A reagent's limits are those of its valve. They say nothing of the permit, or of slip.
        more = 0.0 if settings.hold is None else _DOSE_SHARE
        low, high = max(low, (1 - _DOSE_SHARE) * usual), min(high, (1 + more) * usual)
    if tag.quantity is Quantity.OXYGEN and not guards_air(unit, settings, tag):
        low = usual
    if limit.step is not None and high - low > limit.step:
        low = min(max(usual - limit.step / 2, low), high - limit.step)
        high = low + limit.step
    grain = round_size((high - low) / _STOPS)
    low = low if low == floor else round(math.ceil(round(low / grain, 6)) * grain, 10)
    high = high if high == ceiling else round(math.floor(round(high / grain, 6)) * grain, 10)
    if low >= high:
        raise InputError(f"The limits of '{tag.title}' leave no room for a test. Widen them if that is safe.")
    return low, min(max(round(round(usual / grain) * grain, 10), low), high), high, grain


def way_forward(evidence: Evidence, faceplates: Faceplates, place: int, point: FloatArray) -> str:
    """What a test at these inputs would do with a control that gets no advice, or what it needs first."""
    unit = evidence.unit
    tag, now, load = faceplates.tags[place], point[unit.controls[place]], unit.loads_of(point[None])[0]
    try:
        low, _, high, _ = room_of(evidence, faceplates.limits, place, float(now), float(load))
    except InputError as lack:
        return str(lack)
    low, high = map(faceplates.settings[place].value, (low, high))
    return f"A planned test would set '{tag.title}' to {figure(low)} and to {amount(high, tag, 4)} in turn."
