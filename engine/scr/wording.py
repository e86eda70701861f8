"""An assessment in sentences: the headline, each finding, and what the tags cannot tell."""

from collections.abc import Iterator

import numpy as np

from engine.core.constants import DAY_S
from engine.core.text import counted, figure, listed, quoted
from engine.plant.tag import Tag
from engine.plant.timeline import datetime_of, position_text
from engine.scr.assessment import Assessment
from engine.scr.catalyst import FEWEST_DAYS, MONTH_DAYS, Catalyst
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
    removal, outlet, slip = (
        found.hourly.mean(np.mean([duct.of(name) for duct in found.hourly.ducts], axis=0))
        for name in ("removal", "outlet", "slip")
    )
    parts = {f"removal {removal:.1f}%": removal, f"outlet NOx {_nox(found, outlet)}": outlet}
    means = listed(
        part for part, value in (parts | {f"slip {slip:.1f} ppm": slip}).items() if np.isfinite(value)
    )
    if found.findings:
        verdict = f"{counted(len(found.findings), 'finding')}."
    elif found.hourly.hours.sum() < BRIEF_HOURS:
        verdict = "The record is too short to check."
    else:
        verdict = (
            "No fault was found." if np.isfinite(removal) else "The tags are too few to check the dosing."
        )
    return f"Mean {means}. {verdict}" if means else verdict


def told(found: Assessment, finding: Finding) -> tuple[str, str]:
    """What was found, and what to do about it."""
    duct, value, usual = duct_name(found, finding.duct), finding.value, finding.usual
    here, nox = f"in {duct}", (_nox(found, value), _nox(found, usual))
    more = f"{abs(value):.0f}% {'more' if value > 0 else 'less'} reagent"
    meters = "Check the reagent's meter and strength, its lines for leaks, and the NOx analysers."
    match finding.kind:
        case Kind.SLIP:
            return (
                f"Slip {here} averaged {value:.1f} ppm, over the limit of {usual:g}.",
                "Check the analyser, the injection and the set-point. Slip fouls the air heater.",
            )
        case Kind.STARVED:
            return (
                f"The reagent ran short {here}: its outlet was {nox[0]}, against {nox[1]}.",
                "Check its valve, its line and its nozzles for a blockage.",
            )
        case Kind.IMBALANCE:
            apart = f"{_nox(found, value - usual)} higher {here}, at {figure(value, 3)}"
            return f"The outlets are out of balance: NOx is {apart}.", _trim(found, finding)
        case Kind.AGEING:
            return _ageing(found, finding)
        case Kind.UNEVEN_SLIP:
            return (
                f"Slip is out of balance: {value:.1f} ppm {here}, against {usual:.1f}.",
                "Check its slip analyser, tune its injection grid, and inspect its catalyst.",
            )
        case Kind.UNACCOUNTED:
            return f"The meters show {more} {here} than the NOx removed and the slip account for.", meters
        case Kind.MORE_REAGENT:
            return f"For the same NOx removed, {duct} took {more} than in the first week.", meters
        case Kind.UNEVEN_REAGENT:
            return (
                f"The reagent is out of balance: for the same NOx removed, {duct} takes {more}.",
                "Check the reagent's meters, and whether this duct carries more of the gas.",
            )
        case Kind.STACK:
            return (
                f"The SCR's outlet disagrees with the stack: {nox[0]} against {nox[1]}.",
                "Calibrate both analysers, and traverse the outlet. Gas may also come by another duct.",
            )
        case Kind.COLD:
            return (
                f"Reagent was dosed {here} below {usual:g} °C, down to {value:.0f} °C.",
                "Keep the gas warmer at low load. If the maker allows colder gas, set that temperature.",
            )
        case Kind.JUMP:
            way, cause = ("rose", "a new layer") if value > 0 else ("fell", "plugging, damage")
            return (
                f"The catalyst's activity {here} {way} by {abs(value):.0f}% at once.",
                f"The cause may be {cause} or an analyser's calibration. The trend starts afresh there.",
            )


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


def sentence(found: Assessment, finding: Finding) -> str:
    return f"{dated_fact(found, finding)} {told(found, finding)[1]}".rstrip()


def dated_fact(found: Assessment, finding: Finding) -> str:
    return f"{told(found, finding)[0].removesuffix('.')} ({when(found, finding)})."


def _nox(found: Assessment, value: float) -> str:
    return f"{figure(value, 3)} {found.readings.nox_unit}".rstrip()


def _trim(found: Assessment, finding: Finding) -> str:
    if not finding.ongoing:
        return "It has ended."
    high, limit = found.trims[finding.duct or 0], f"{found.slip_limit:g} ppm"
    if high.slip > found.slip_limit:
        return f"Tune its injection grid and inspect its catalyst. It slips over {limit}, so add no reagent."
    trims = [
        f"{trim.percent:+.1f}% in {duct_name(found, place)}"
        for place, trim in enumerate(found.trims)
        if np.isfinite(trim.percent)
    ]
    trim = f"Trim the reagent {listed(trims) or 'towards that duct'}"
    trim += "." if high.slip_after <= found.slip_limit else f", in steps, while slip stays below {limit}."
    doubted = any(each.kind is Kind.STACK and each.ongoing for each in found.findings)
    return f"First check the analysers, which disagree with the stack. {trim}" if doubted else trim


def _ageing(found: Assessment, finding: Finding) -> tuple[str, str]:
    means, catalyst = found.hourly, found.catalysts[finding.duct or 0]
    assert catalyst is not None
    ducts = means.ducts if finding.duct is None else [means.ducts[finding.duct]]
    during = (means.positions >= finding.start) & (means.positions <= finding.end)
    slip = np.where(during, np.mean([duct.slip for duct in ducts], axis=0), np.nan)
    days = means.days[np.isfinite(slip)]
    span = min(_COMPARED_DAYS, np.ptp(days) / 2)
    first, last = means.mean(slip, means.days < days[0] + span), means.mean(slip, means.latest(slip, span))
    fact = f"The catalyst in {duct_name(found, finding.duct)} is ageing: it loses {-finding.value:.1f}% of "
    fact += f"its activity a month, and slip went from {first:.1f} to {last:.1f} ppm."
    limit = limit_reached(found, catalyst)
    due = f"At full load, slip reaches {found.slip_limit:g} ppm: {limit}. " if limit else ""
    return fact, f"{due}Have a sample tested, and plan a new layer." if finding.ongoing else due.strip()


def limit_reached(found: Assessment, catalyst: Catalyst) -> str:
    """When slip at full load will reach its limit. Empty where that is not known."""
    if catalyst.slip >= found.slip_limit:
        return "already"
    if (left := catalyst.months_left) is None or left.low > _FORESEEN_MONTHS:
        return "not in sight" if catalyst.per_month and np.isfinite(catalyst.slip) else ""
    clock = found.readings.clock
    ends = [
        f"{datetime_of(clock.end + months * MONTH_DAYS * DAY_S):%Y-%m}"
        if clock.dated
        else f"{months:.1f} months on"
        for months in (left.low, min(left.high, _FORESEEN_MONTHS))
    ]
    return f"{ends[0]} or later" if left.high > _FORESEEN_MONTHS else " to ".join(dict.fromkeys(ends))


def tags_text(found: Assessment) -> str:
    parts = (f"{name} '{tag.title}' {valid:.1f}%" for name, (tag, valid) in _validity(found).items())
    return f"The tags, and the time for which they were valid: {'; '.join(parts)}."


def _validity(found: Assessment) -> dict[str, tuple[Tag, float]]:
    """What the figures rest on, with the percentage of the running time in which each was valid."""
    readings, named = found.readings, {"load": found.readings.load, "stack NOx": found.readings.stack}
    for duct in readings.ducts:
        own = duct.inlet, duct.reagent, duct.outlet, duct.slip, duct.temperature, duct.gas
        for name, each in zip(_MEASUREMENTS, own, strict=True):
            named[name if each and each.shared else f"{name} {duct.side}".strip()] = each
    return {
        name: (each.tag, readings.percent(np.isfinite(each.values), readings.running))
        for name, each in named.items()
        if each
    }


def not_known(found: Assessment) -> Iterator[str]:
    """What cannot be told, each with what it would take."""
    readings = found.readings
    for slot in readings.undecided:
        tags = quoted((tag.title for tag in slot.candidates), 3)
        yield f"It is not plain which of {tags} is the {slot.title}. State their places in the Data tab."
    if not readings.timed:
        yield "The rows have no clock, so no length of time is known. Give the row interval."
    if found.has_catalyst and not readings.ppm:
        yield "The unit of NOx is not known, so all its tags count as alike. State it in the Data tab."
    for tag in readings.unconverted:
        oxygen = ", or export the O2 at the SCR" if tag.quantity.is_emission else ""
        yield f"'{tag.title}' cannot be put on the others' basis. State the full units{oxygen}."
    for tag, valid in dict(_validity(found).values()).items():
        if 0 < valid < _ENOUGH_VALID:
            yield f"'{tag.title}' was valid for only {valid:.0f}% of the time. Check its sensor."
    yield from _not_measured(found)


def _not_measured(found: Assessment) -> Iterator[str]:
    readings = found.readings

    def lacks(name: str) -> bool:
        return any(np.isnan(getattr(duct, name)).all() for duct in found.hourly.ducts)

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
        activity = ", and nor is the catalyst's activity" if found.has_catalyst else ""
        yield f"Without readings of a slip analyser, it is not known whether the dose is too high{activity}."
    elif (
        found.has_catalyst and readings.timed and not all(each and each.per_month for each in found.catalysts)
    ):
        yield f"The catalyst's trend needs {FEWEST_DAYS} days of valid readings, at least one for each hour."
    if lacks("fed") and not lacks("removal"):
        needs = "the flow of flue gas" if lacks("gas") else "the reagent as a mass of pure ammonia"
        if not lacks("molar_ratio"):
            yield f"Without {needs}, the molar ratio is from the removal and the slip, and checks no meter."
        else:
            yield f"Without {needs}, the molar ratio is not known."
    if lacks("temperature"):
        yield "Without the gas temperature at the dosing, with its unit, dosing into cold gas is not seen."
