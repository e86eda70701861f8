"""How far a test may move a control."""

import math

import numpy as np

from engine.advisor.actuators import Faceplates
from engine.advisor.optimisation.bounds import guards_air
from engine.advisor.settings import AdvisorSettings
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import round_size
from engine.core.text import figure
from engine.effects.evidence import Evidence
from engine.effects.staging import OPENINGS, USUAL_RANGE, trial_step
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount

_DOSE_SHARE = 0.12  # Of a reagent's flow, either way. That can double NOx after an SCR, and more would slip.
_MOST_AIR = 1.0  # Percent of O2 off its curve. A wider limit says what is allowed, and not what to try.
_MOST_TRAVEL = 0.25  # The same, as a share of a damper's or a tilt's travel.
_MOST_TILT = 30.0  # Degrees either way, at which burners usually meet their stops.
_TRAVELS = {"%": (0.0, 100.0), "ma": (4.0, 20.0)}
_STOPS = 20  # Over the tested range, which gives round settings that an operator can hit.


def _stops(tag: Tag, lowest: float, highest: float) -> tuple[float, float]:
    """The ends of a control's travel, as far as its unit and its usual settings tell them."""
    if travel := _TRAVELS.get(tag.unit.casefold()):
        # A shut damper may read a little below zero.
        return travel if lowest >= 0 or tag.quantity in OPENINGS else (-travel[1], travel[1])
    if tag.quantity is Quantity.TILT:
        return (-_MOST_TILT, _MOST_TILT) if highest <= _MOST_TILT else (0, 100)
    if tag.quantity in OPENINGS:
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
    lowest, highest = np.quantile(unit.rows_near(load)[:, unit.controls[place]], USUAL_RANGE).tolist()
    limit, step = settings.limit(tag.name), trial_step(unit, place)
    floor, ceiling = limit.bounds
    usual = min(max(usual, floor), ceiling)
    if not step and not limit.bounded:
        raise InputError(f"Type the low and the high limit of '{tag.title}', and a test can move it.")
    stops, is_air = _stops(tag, lowest, highest), tag.quantity is Quantity.OXYGEN
    # More air than usual is safe, so twice as much may be added.
    low, high = np.clip([usual - step, usual + step * (2 if is_air else 1)], *stops).tolist()
    most = limit.step or (_MOST_AIR if is_air else _MOST_TRAVEL * (stops[1] - stops[0]))
    low = min(lowest, low) if limit.low is None else max(floor, min(lowest, usual - most))
    high = max(highest, high) if limit.high is None else min(ceiling, max(highest, usual + most))
    if tag.quantity is Quantity.REAGENT_FLOW:
        # A reagent's limits are those of its valve. They say nothing of the permit, or of slip.
        more = 0.0 if settings.hold is None else _DOSE_SHARE
        low, high = max(low, (1 - _DOSE_SHARE) * usual), min(high, (1 + more) * usual)
    if is_air and not guards_air(unit, settings, tag):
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
