"""An assessment in sentences: the headline, each finding, and what the tags cannot tell."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from engine.core.constants import DAY_S, HOUR_S
from engine.core.series import finite
from engine.core.text import counted, figure, listed, quoted
from engine.emissions.periods import period_text
from engine.plant.timeline import datetime_of, position_text
from engine.scr.assessment import Assessment
from engine.scr.catalyst import FEWEST_DAYS, MONTH_DAYS, Catalyst
from engine.scr.ducts import Measured
from engine.scr.findings import BRIEF_HOURS, Finding, Kind

_FORESEEN_MONTHS = 36  # No trend of a few months tells of a later time.
_COMPARED_DAYS = 14
_ENOUGH_VALID = 80.0  # Percent. Purges and calibrations take less of the time.
_MEASUREMENTS = ("inlet", "reagent", "outlet", "slip", "temperature", "gas flow")


def title(found: Assessment) -> str:
    """A reagent and an analyser after it do not tell which of the two a unit has."""
    return "SCR" if found.has_catalyst else "SCR or SNCR"


def duct_name(found: Assessment, place: int | None) -> str:
    ducts = found.readings.ducts
    return "the ducts" if place is None else f"duct {ducts[place].side}" if ducts[1:] else "the duct"


def headline(found: Assessment) -> str:
    """Without the removal there is too little to check for 'nothing was found' to mean anything."""
    hourly, load, reagent = found.hourly, found.readings.load, found.readings.ducts[0].reagent
    removal, outlet, slip, per_load = (
        finite(np.array([found.mean(duct.of(name)) for duct in hourly.ducts]))
        for name in ("removal", "outlet", "slip", "per_load")
    )
    parts = [f"removal {removal.mean():.1f}%"] if len(removal) else []
    parts += [f"outlet NOx {_nox(found, outlet.mean())}"] if len(outlet) else []
    parts += [f"slip {slip.mean():.1f} ppm"] if len(slip) else []
    if load and reagent and not len(removal) and len(per_load) == len(hourly.ducts):
        flow = f"{figure(per_load.sum(), 3)} {reagent.tag.unit}".rstrip()
        parts.append(f"reagent {flow} for each {load.tag.unit or 'unit of load'}")
    if found.findings:
        verdict = f"{counted(len(found.findings), 'finding')}."
    elif hourly.hours.sum() < BRIEF_HOURS:
        verdict = "The record is too short to check."
    elif any(hourly.mean(duct.slip, slice(-BRIEF_HOURS, None)) > found.slip_limit for duct in hourly.ducts):
        verdict = "Slip is over its limit in the last hours."
    elif failed := [each.tag.title for each in _measured(found).values() if _has_failed(found, each)]:
        verdict = f"Nothing valid is being read from {quoted(dict.fromkeys(failed), 2)}."
    else:
        verdict = "No fault was found." if len(removal) else "These tags give no balance to check."
    during = "" if found.in_period.all() else f", {period(found)}"
    return f"Mean {listed(parts)}{during}. {verdict}" if parts else verdict


def period(found: Assessment) -> str:
    """That of the means."""
    slots = np.append(found.hourly.slots, len(found.readings.clock))
    first, last = np.flatnonzero(found.in_period)[[0, -1]]
    return period_text(found.readings.clock, slice(slots[first], slots[last + 1]))


def told(found: Assessment, finding: Finding) -> tuple[str, str]:
    """What was found, and what to do about it."""
    duct, value, usual = duct_name(found, finding.duct), finding.value, finding.usual
    if finding.kind is Kind.AGEING:
        return _ageing(found, finding)
    if finding.kind is Kind.IMBALANCE:
        apart = f"{_nox(found, value - usual)} higher in {duct}, at {figure(value, 3)}"
        return f"The outlets are out of balance: NOx is {apart}.", _trim(found, finding)
    here, nox = f"in {duct}", (_nox(found, value), _nox(found, usual))
    more = f"{abs(value):.0%} {'more' if value > 0 else 'less'} reagent"
    meters = "Check the reagent's meter and strength, its lines for leaks, and the NOx analysers."
    way, cause = ("rose", "a new layer") if value > 0 else ("fell", "plugging, damage")
    return {
        Kind.SLIP: (
            f"Slip {here} averaged {figure(value, 3)} ppm, over the limit of {usual:g}.",
            "Check the analyser, the injection and the set-point. Slip fouls the air heater.",
        ),
        Kind.STARVED: (
            f"The reagent ran short {here}: its outlet was {nox[0]}, against {nox[1]}.",
            "Check its valve, its line and its nozzles for a blockage.",
        ),
        Kind.RISING: (
            f"The catalyst's activity {here} seems to rise steadily, which no catalyst's does.",
            "Calibrate the slip analyser. If it is fading, it hides real slip.",
        ),
        Kind.UNEVEN_SLIP: (
            f"Slip is out of balance: {value:.1f} ppm {here}, against {usual:.1f}.",
            "Check both slip analysers. Then tune the higher duct's grid, and inspect its catalyst.",
        ),
        Kind.UNACCOUNTED: (f"The meters show {more} {here} than NOx removed and slip account for.", meters),
        Kind.MORE_REAGENT: (f"For the same NOx removed, {duct} took {more} than in the first week.", meters),
        Kind.UNEVEN_REAGENT: (
            f"The reagent is out of balance: for the same NOx removed, {duct} takes {more}.",
            "Check the reagent's meters, and whether this duct carries more of the gas.",
        ),
        Kind.STACK: (
            f"The SCR's outlet disagrees with the stack: {nox[0]} against {nox[1]}.",
            "Calibrate both analysers, and traverse the outlet. Gas may also come by another duct.",
        ),
        Kind.COLD: (
            f"Reagent was dosed {here} below {usual:g} °C, down to {value:.0f} °C.",
            "Keep the gas warmer at low load. If the maker allows colder gas, set that temperature.",
        ),
        Kind.JUMP: (
            f"The catalyst's activity {here} {way} by {abs(value):.0%} at once.",
            f"The cause may be {cause} or an analyser's calibration. The trend starts afresh there.",
        ),
    }[finding.kind]


def when(found: Assessment, finding: Finding) -> str:
    """Such as 'since 2026-03-04 08:00', or '3 times, 31 h in all; last from ... to ...'."""
    readings, dated = found.readings, found.readings.clock.dated
    digits = 10 if dated and np.isnan(finding.hours) else 16
    start, end = (position_text(position, dated)[:digits] for position in (finding.start, finding.end))
    end = end[11:] if dated and start != end and start[:10] == end[:10] else end
    span = f"since {start}" if finding.ongoing else f"on {start}" if start == end else f"{start} to {end}"
    if finding.ongoing and finding.start == readings.clock.positions[0]:
        return "throughout"
    hours = [f"{finding.hours:,.0f} h"] if readings.timed and np.isfinite(finding.hours) else []
    if finding.spells > 1:
        return ", ".join([counted(finding.spells, "time"), *(f"{h} in all" for h in hours), f"last {span}"])
    return ", ".join([span, *hours])


def sentences(found: Assessment, findings: Sequence[Finding]) -> list[str]:
    """A remedy that several in a row share is given once, with the last of them."""
    remedies = [told(found, each)[1] for each in findings]
    own = ("" if remedy == following else remedy for remedy, following in pairwise([*remedies, ""]))
    return [
        f"{dated_fact(found, each)} {remedy}".rstrip() for each, remedy in zip(findings, own, strict=True)
    ]


def dated_fact(found: Assessment, finding: Finding) -> str:
    return f"{told(found, finding)[0].removesuffix('.')} ({when(found, finding)})."


def _nox(found: Assessment, value: float) -> str:
    return f"{figure(value, 3)} {found.readings.nox_unit}".rstrip()


def _trim(found: Assessment, finding: Finding) -> str:
    if not finding.ongoing:
        return "It has ended."
    if any(each.kind is Kind.STACK and each.ongoing for each in found.findings):
        return "Trim nothing until the outlets' analysers agree with the stack."
    high, limit = found.trims[finding.duct or 0], f"{found.slip_limit:g} ppm"
    if high.slip > found.slip_limit:
        return f"Tune its injection grid and inspect its catalyst. It slips over {limit}, so add no reagent."
    trims = [
        f"{trim.percent:+.1f}% in {duct_name(found, place)}"
        for place, trim in enumerate(found.trims)
        if np.isfinite(trim.percent)
    ]
    trim = f"Trim the reagent {listed(trims) or 'towards that duct'}"
    if high.partial:
        return f"{trim}, which is all that the slip limit allows. Then tune its injection grid."
    return f"{trim}." if np.isfinite(high.slip) else f"{trim}, in steps, while slip stays below {limit}."


def _ageing(found: Assessment, finding: Finding) -> tuple[str, str]:
    means, catalyst = found.hourly, found.catalysts[finding.duct or 0]
    assert catalyst is not None
    ducts = means.ducts if finding.duct is None else [means.ducts[finding.duct]]
    during = (means.positions >= finding.start) & (means.positions <= finding.end)
    slip = np.where(during, np.mean([duct.slip for duct in ducts], axis=0), np.nan)
    days = means.days[np.isfinite(slip)]
    span = min(_COMPARED_DAYS, np.ptp(days) / 2)
    first, last = means.mean(slip, means.days < days[0] + span), means.mean(slip, means.latest(slip, span))
    # Ducts on one coal age alike, so one that ages alone may as well have a drifting analyser.
    alone = any(
        each and each.per_month and each.per_month.low > finding.value / 2 for each in found.catalysts
    )
    rose = f", and slip went from {first:.1f} to {last:.1f} ppm" if round(last, 1) > round(first, 1) else ""
    fact = (
        f"The catalyst in {duct_name(found, finding.duct)} {'may be' if alone else 'is'} ageing: it loses "
        f"{-finding.value:.1f}% of its activity a month{rose}."
    )
    due = limit_reached(found, catalyst)
    due = due and f"At full load, slip reaches {found.slip_limit:g} ppm: {due}. "
    check = "The other duct does not, so first check the slip analyser's zero. " * alone
    return (
        fact,
        f"{check}{due}Have a sample tested, and plan a new layer." if finding.ongoing else due.strip(),
    )


def limit_reached(found: Assessment, catalyst: Catalyst) -> str:
    """When slip at full load will reach its limit. Empty where that is not known."""
    if catalyst.slip >= found.slip_limit:
        return "already"
    if catalyst.months_left and not catalyst.months_left.low:
        return "about now" if catalyst.months_left.value < 1 else "at any time"
    if (left := catalyst.months_left) is None or left.low > _FORESEEN_MONTHS:
        return "not in sight" if catalyst.per_month and not catalyst.rises and catalyst.slip >= 0 else ""
    clock = found.readings.clock
    ends = [
        f"{datetime_of(clock.end + months * MONTH_DAYS * DAY_S):%Y-%m}"
        if clock.dated
        else f"{months:.1f} months on"
        for months in (left.low, min(left.high, _FORESEEN_MONTHS))
    ]
    return f"{ends[0]} or later" if left.high > _FORESEEN_MONTHS else " to ".join(dict.fromkeys(ends))


def tags_text(found: Assessment) -> str:
    named = _measured(found)
    titles = "; ".join(f"{name} '{each.tag.title}'" for name, each in named.items())
    least = min((_valid(found, each) for each in named.values()), default=0)
    return f"The tags, of which the worst was valid for {int(least)}% of the time: {titles}."


def _valid(found: Assessment, each: Measured) -> float:
    return found.readings.percent(np.isfinite(each.values), found.readings.running)


def _has_failed(found: Assessment, each: Measured) -> bool:
    """Whether the unit has run for some hours since its last valid reading."""
    since = slice(np.flatnonzero(np.isfinite(each.values)).max(initial=-1) + 1, None)
    return bool(found.readings.clock.seconds[since] @ found.readings.running[since] > BRIEF_HOURS * HOUR_S)


def _measured(found: Assessment) -> dict[str, Measured]:
    """What the figures rest on."""
    readings, named = found.readings, {"load": found.readings.load, "stack NOx": found.readings.stack}
    for duct in readings.ducts:
        own = duct.inlet, duct.reagent, duct.outlet, duct.slip, duct.temperature, duct.gas
        for name, each in zip(_MEASUREMENTS, own, strict=True):
            named[name if each and each.shared else f"{name} {duct.side}".strip()] = each
    return {name: each for name, each in named.items() if each}


def not_known(found: Assessment) -> Iterator[str]:
    """What cannot be told, each with what it would take."""
    readings = found.readings
    for slot in readings.undecided:
        tags = quoted((tag.title for tag in slot.candidates), 3)
        yield f"It is not plain which of {tags} is the {slot.title}. State their places in the Data tab."
    if not readings.timed:
        yield "The rows have no clock, so no length of time is known. Give the row interval."
    if bare := dict.fromkeys(each.tag.title for each in _measured(found).values() if not each.tag.unit):
        yield f"No unit is known for {quoted(bare, 4)}. State the units in the Data tab."
    if found.has_catalyst and not readings.ppm:
        yield "All NOx counts as in one unit, since its size in ppm is not known."
    for tag in readings.unconverted:
        oxygen = ", or export the O2 at the SCR" if tag.quantity.is_emission else ""
        yield f"'{tag.title}' cannot be put on the others' basis. State the full units{oxygen}."
    for each in {each.tag: each for each in _measured(found).values()}.values():
        if (valid := _valid(found, each)) < _ENOUGH_VALID:
            yield f"'{each.tag.title}' was valid for only {valid:.0f}% of the time. Check its sensor."
        elif _has_failed(found, each):
            yield f"'{each.tag.title}' has no valid reading in the last hours. Check its sensor."
    yield from _not_measured(found)


def _not_measured(found: Assessment) -> Iterator[str]:
    readings = found.readings

    def lacks(name: str) -> bool:
        return all(np.isnan(getattr(duct, name)).all() for duct in found.hourly.ducts)

    if lacks("outlet") or lacks("inlet"):
        yield (
            "Without NOx before and after the dosing, the removal and the reagent's balance are not known. "
            "With a model, the Advisor measures what a step of the reagent does."
        )
    elif not found.has_catalyst:
        yield "In an SNCR most of the reagent burns, so it has no balance to check."
    if any(duct.outlet and duct.outlet.shared for duct in readings.ducts):
        yield "Without an analyser in each duct, their outlets count as equal, and no trim can be given."
    if lacks("slip"):
        yield "Without a slip analyser, it is not known whether the dose is too high."
        if found.has_catalyst:
            yield "Nor is the catalyst's activity: the flow meters err by more than all that slips."
    elif found.has_catalyst and readings.timed and not any(one and one.per_month for one in found.catalysts):
        yield f"The catalyst's trend needs {FEWEST_DAYS} days of valid readings, at least one for each hour."
    if lacks("fed") and not lacks("removal"):
        needs = "the flow of flue gas" if lacks("gas") else "the reagent as a mass of pure ammonia"
        if not lacks("molar_ratio"):
            yield f"Without {needs}, the molar ratio is from the removal and the slip, and checks no meter."
        else:
            yield f"Without {needs}, the molar ratio is not known."
    if lacks("temperature"):
        yield (
            "Without the gas temperature at the dosing, cold gas is not seen. If a tag gives it, state its "
            "unit, and the SCR's inlet as its place, in the Data tab."
        )
