"""What is wrong with the ducts and their catalyst, as facts. `wording` makes the sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.constants import HOUR_S
from engine.core.series import bridged_runs, trailing_medians
from engine.scr.balance import LEAST_REMOVAL, is_dosing
from engine.scr.catalyst import Catalyst
from engine.scr.means import DuctMeans, Means, load_terms

RECENT_DAYS = 7
"""The ducts are compared, and trimmed, on so many of the last days."""

_APART = 0.25  # Of the outlets' mean. A probe in a duct with a well-tuned grid errs by less.
_OFF_THE_STACK = 0.15  # Two analysers that pass their audits differ by less.
_LEAST_PPM = 2.0  # Of NOx. No analyser resolves a smaller difference.
_UNACCOUNTED = 0.12  # The meters of gas and reagent, and the ducts' shares of the gas, err by less.
_MORE_SLIP, _LEAST_SLIP = 1.5, 1 / 3  # Times the other duct's slip, and more than it by a share of the limit.
BRIEF_HOURS, _LASTING_HOURS = 3, 24
_FOULING_HOURS, _FAR_OVER = 72, 2.0  # Slip counts after so long over its limit, or half a day at twice it.
_FEWEST_ROWS = 5  # Of slow rows, fewer may all have fallen in ramps.
_USUAL_HOURS = 7 * 24  # The first hours of dosing show what the reagent does when all is well.
_THERMOCOUPLE = 2.0  # Its tolerance in °C.
_FAST_AGEING = -2.0  # Percent a month. A catalyst usually loses about one.
_NOTICE_MONTHS = 12  # It takes so long to order a layer and to reach the next outage.


class Kind(StrEnum):
    """From the most urgent. The comments name a finding's `value` and `usual`."""

    SLIP = "slip"  # The slip, and its limit.
    STARVED = "starved"  # The duct's outlet, and the other ducts'.
    IMBALANCE = "imbalance"  # The same.
    AGEING = "ageing"  # The trend in percent a month.
    RISING = "rising"  # The same.
    UNEVEN_SLIP = "uneven_slip"  # The duct's slip, and the other ducts'.
    UNACCOUNTED = "unaccounted"  # The reagent's excess as a share, over the balance.
    MORE_REAGENT = "more_reagent"  # The same, over the first week.
    UNEVEN_REAGENT = "uneven_reagent"  # The same, over the other ducts.
    STACK = "stack"  # The outlets' mean, and the stack.
    COLD = "cold"  # The lowest temperature while dosing, and the lowest that is allowed.
    JUMP = "jump"  # The activity's change as a share.


@dataclass(frozen=True)
class Finding:
    """`duct` is a place among the ducts, or None for all. It held for `hours` in so many `spells`.

    The figures are those of the last spell, from position `start` to `end`, which may be `ongoing`.
    """

    kind: Kind
    duct: int | None
    value: float
    usual: float
    start: float
    end: float
    hours: float = np.nan
    spells: int = 1
    ongoing: bool = False


def findings_of(
    means: Means, catalysts: Sequence[Catalyst | None], slip_limit: float, lowest_celsius: float
) -> tuple[Finding, ...]:
    """From hourly means. What is going on comes first."""
    found = [*_of_outlets(means), *_of_stack(means), *_of_slip(means, slip_limit), *_of_reagent(means)]
    found += [*_of_temperature(means, lowest_celsius), *_of_catalysts(means, catalysts)]
    if any(each.kind in (Kind.IMBALANCE, Kind.STARVED) and each.ongoing for each in found):
        # The duct that is dosed harder slips more, which the trim mends.
        lower = int(np.argmin([means.mean(d.outlet, means.latest(d.outlet, 1)) for d in means.ducts]))
        found = [each for each in found if (each.kind, each.duct) != (Kind.UNEVEN_SLIP, lower)]
    return tuple(sorted(found, key=lambda each: (not each.ongoing, list(Kind).index(each.kind))))


def have_own_outlets(means: Means) -> bool:
    outlets = [duct.tags.outlet for duct in means.ducts]
    return len(outlets) > 1 and all(outlet and not outlet.shared for outlet in outlets)


def _spells(means: Means, excess: FloatArray, least_hours: int) -> list[IntArray]:
    """The blocks of each time in which `excess` was above nothing in most of any `least_hours`.

    A shorter record is judged as a whole.
    """
    blocks = np.flatnonzero(np.isfinite(excess))
    if means.hours[blocks].sum() < BRIEF_HOURS:
        return []
    row_hours = means.readings.clock.step_s / HOUR_S
    window = min(round(max(least_hours, _FEWEST_ROWS * row_hours) / max(row_hours, 1)), len(blocks))
    over, spells = excess[blocks] > 0, []
    for start, stop in bridged_runs(trailing_medians(excess[blocks], window, window) > 0, window):
        first = max(start - window + 1, 0)
        own = first + np.flatnonzero(over[first:stop])
        spells.append(blocks[own[0] : len(blocks) if stop == len(blocks) else own[-1] + 1])
    return spells


def _finding(
    kind: Kind, duct: int | None, means: Means, spells: list[IntArray], value: FloatArray, usual: FloatArray
) -> Iterator[Finding]:
    """A spell is ongoing if the unit has run for less than a brief time since."""
    if spells:
        last, hours = spells[-1], sum(float(means.hours[spell].sum()) for spell in spells)
        ongoing = bool(means.hours[last[-1] + 1 :].sum() < BRIEF_HOURS)
        # An imbalance is told as it was of late, as its trim is.
        recent = last[(means.days[last] > means.days[last[-1]] - RECENT_DAYS) | (kind is not Kind.IMBALANCE)]
        figures = means.mean(value, recent), means.mean(usual, recent)
        ends = np.append(means.positions, means.readings.clock.positions[-1])[[last[0], last[-1] + 1]]
        yield Finding(kind, duct, *figures, float(ends[0]), float(ends[1]), hours, len(spells), ongoing)


def _others(values: Sequence[FloatArray], place: int) -> FloatArray:
    return np.asarray(np.mean([each for other, each in enumerate(values) if other != place], axis=0))


def _least(means: Means) -> float:
    return _LEAST_PPM / (means.readings.ppm or np.inf)


def _of_outlets(means: Means) -> Iterator[Finding]:
    if not have_own_outlets(means):
        return
    outlets = [duct.outlet for duct in means.ducts]
    least = np.maximum(_APART * np.mean(outlets, axis=0), _least(means))
    starved, upset = _starved(means, least)
    for place, outlet in enumerate(outlets):
        others = _others(outlets, place)
        yield from _finding(Kind.STARVED, place, means, starved[place], outlet, others)
        excess = np.where(upset, np.nan, outlet - others - least)
        brief, lasting = (_spells(means, excess, hours) for hours in (BRIEF_HOURS, _LASTING_HOURS))
        # One near the threshold comes and goes by the hour, so the days are judged first.
        spells = lasting + [spell for spell in brief if not lasting or spell[0] > lasting[-1][-1]]
        yield from _finding(Kind.IMBALANCE, place, means, spells, outlet, others)


def _starved(means: Means, least: FloatArray) -> tuple[list[list[IntArray]], BoolArray]:
    """Each duct's spells in which its outlet leapt above the others' for some hours, as its reagent fell.

    Its loop then doses too much for a while, which is no fault of the others. That time is `upset` too.
    """
    outlets, doses = [duct.outlet for duct in means.ducts], _doses(means)
    found, total = [], np.sum(doses, axis=0)
    for place, dose in enumerate(doses):
        apart, share = outlets[place] - _others(outlets, place), dose / np.where(total > 0, total, np.nan)
        leap, fall = (each - trailing_medians(each, _USUAL_HOURS, BRIEF_HOURS) for each in (apart, share))
        for spell in _spells(means, np.minimum(leap - least, apart - least / 2), BRIEF_HOURS):
            if means.hours[spell].sum() < _LASTING_HOURS and means.mean(fall, spell) < 0:
                found.append((place, spell))
    starved: list[list[IntArray]] = [[] for _ in outlets]
    upset = np.zeros(len(least), dtype=bool)
    for place, spell in sorted(found, key=lambda each: each[1][0]):
        if not upset[spell].all():
            starved[place].append(spell)
            upset[spell[0] : spell[-1] + 2 * BRIEF_HOURS] = True
    return starved, upset


def _doses(means: Means) -> list[FloatArray]:
    """Each duct's reagent. None unless several have a meter of their own."""
    meters = [found for duct in means.ducts if (found := duct.tags.reagent) and not found.shared]
    if len(meters) < max(len(means.ducts), 2) or len({meter.tag.diluted for meter in meters}) > 1:
        return []
    return [duct.reagent for duct in means.ducts]


def _of_stack(means: Means) -> Iterator[Finding]:
    stack, own = means.readings.stack, [duct.tags.outlet for duct in means.ducts]
    if stack and all(each and each.tag not in (stack.tag, *means.readings.unconverted) for each in own):
        outlets = np.mean([duct.outlet for duct in means.ducts], axis=0)
        excess = np.abs(outlets - means.stack) - np.maximum(_OFF_THE_STACK * means.stack, _least(means))
        yield from _finding(
            Kind.STACK, None, means, _spells(means, excess, _LASTING_HOURS), outlets, means.stack
        )


def _of_slip(means: Means, limit: float) -> Iterator[Finding]:
    """Slip passes its limit in many a ramp, and on a bad coal. It counts if it lasts, or is going on."""
    slips = [duct.slip for duct in means.ducts]
    for place, duct in _own(means, [duct.tags.slip and duct.tags.slip.shared for duct in means.ducts]):
        spells = _spells(means, duct.slip - limit, _FOULING_HOURS)
        end = np.flatnonzero(np.isfinite(duct.slip))[-1:]
        going_on = [spell for spell in _spells(means, duct.slip - limit, _LASTING_HOURS) if spell[-1] == end]
        far_over = _spells(means, duct.slip - _FAR_OVER * limit, _LASTING_HOURS // 2)
        for spell in sorted([*going_on, *far_over], key=lambda each: each[0]):
            if not spells or spell[0] > spells[-1][-1]:
                spells.append(spell)
            elif spell[-1] > spells[-1][-1]:
                spells[-1] = np.union1d(spells[-1], spell)
        yield from _finding(Kind.SLIP, place, means, spells, duct.slip, np.full(len(duct.slip), limit))
        if place is not None and slips[1:]:
            others = _others(slips, place)
            excess = duct.slip - np.maximum(_MORE_SLIP * others, others + _LEAST_SLIP * limit)
            spells = _spells(means, excess, _LASTING_HOURS)
            yield from _finding(Kind.UNEVEN_SLIP, place, means, spells, duct.slip, others)


def _own(means: Means, shared: Sequence[object]) -> list[tuple[int | None, DuctMeans]]:
    """Each duct with its place. A measurement that all share is judged once, and has no place."""
    return [(None, means.ducts[0])] if all(shared) else list(enumerate(means.ducts))


def _of_reagent(means: Means) -> Iterator[Finding]:
    """Against the meters' ammonia, or else the duct's first week, and then against the other ducts."""
    used = [np.where(duct.used > LEAST_REMOVAL * duct.inlet, duct.used, np.nan) for duct in means.ducts]
    gases = [duct.gas if np.isfinite(duct.gas).any() else 1.0 for duct in means.ducts]
    needs = [dose / each / gas for dose, each, gas in zip(_doses(means), used, gases, strict=False)]
    for place, duct in _own(means, [duct.tags.reagent and duct.tags.reagent.shared for duct in means.ducts]):
        own, gas = (np.mean(used, axis=0), gases[0]) if place is None else (used[place], gases[place])
        ratios = {Kind.UNACCOUNTED: duct.fed / own}
        if not np.isfinite(duct.fed).any() and (np.isfinite(means.load).any() or duct.tags.gas):
            ratios = {Kind.MORE_REAGENT: _against_first_week(means, duct.reagent / own / gas)}
        if needs and place is not None:
            others = _others(needs, place)
            ratios[Kind.UNEVEN_REAGENT] = np.maximum(needs[place] / np.where(others > 0, others, np.nan), 1)
        for kind, ratio in ratios.items():
            if spells := _spells(means, np.abs(ratio - 1) - _UNACCOUNTED, _LASTING_HOURS):
                yield from _finding(kind, place, means, spells, ratio - 1, 0 * ratio)
                break


def _against_first_week(means: Means, need: FloatArray) -> FloatArray:
    """At like load, and only at the loads of that week."""
    terms = np.column_stack([np.ones(len(need)), load_terms(means.load)])
    known = np.isfinite(need + terms.sum(axis=1))
    first = known & (need > 0) & (np.cumsum(means.hours * known) <= _USUAL_HOURS)
    if first.sum() < _LASTING_HOURS or first.sum() == known.sum():
        return np.full(len(need), np.nan)
    usual = np.exp(terms @ np.linalg.lstsq(terms[first], np.log(need[first]), rcond=None)[0])
    beyond = (means.load < means.load[first].min()) | (means.load > means.load[first].max())
    return np.where(beyond, np.nan, need / usual)


def _of_temperature(means: Means, lowest: float) -> Iterator[Finding]:
    shared = [duct.tags.temperature and duct.tags.temperature.shared for duct in means.ducts]
    for place, duct in _own(means, shared):
        dosing = np.any(
            [is_dosing(each.reagent) for each in (means.ducts if place is None else [duct])], axis=0
        )
        temperature = np.where(dosing | (duct.tags.reagent is None), duct.temperature, np.inf)
        spells = [np.arange(*run) for run in bridged_runs(temperature < lowest - _THERMOCOUPLE, 0)]
        for found in _finding(Kind.COLD, place, means, spells, temperature, temperature):
            yield replace(found, value=float(np.nanmin(temperature)), usual=lowest)


def _of_catalysts(means: Means, catalysts: Sequence[Catalyst | None]) -> Iterator[Finding]:
    together = len(catalysts) > 1 and catalysts[0] is catalysts[1]
    for place, catalyst in [(None, catalysts[0])] if together else enumerate(catalysts):
        if catalyst is None:
            continue
        trend, left = catalyst.per_month, catalyst.months_left
        for jump in () if catalyst.rises else catalyst.jumps[-1:]:
            yield Finding(Kind.JUMP, place, jump.change, 0, jump.position, jump.position)
        if trend and (catalyst.rises or trend.high < _FAST_AGEING or (left and left.high < _NOTICE_MONTHS)):
            start, end = catalyst.positions[catalyst.trend_days][[0, -1]].tolist()
            # After a new layer, it is too soon to tell whether that goes on.
            renewed = any(jump.position > end and jump.change > 0 for jump in catalyst.jumps)
            kind = Kind.RISING if catalyst.rises else Kind.AGEING
            yield Finding(kind, place, trend.value, 0, start, end, ongoing=catalyst.rises or not renewed)
