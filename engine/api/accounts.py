"""A unit's or a station's emissions as a command gives them: keys for scripts, and lines for people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.api.tables import aligned, records
from engine.core.table import Marked, ResultTable
from engine.core.text import counted
from engine.data.log import Log
from engine.data.permit import Permit
from engine.emissions.account import Account
from engine.emissions.cap_use import CapUse
from engine.emissions.causes import causes_table
from engine.emissions.compliance import Compliance
from engine.emissions.exceedances import Exceedance
from engine.emissions.rules import ORIGIN, RULES
from engine.emissions.station import Station
from engine.emissions.tables import (
    caps_table,
    exceedances_table,
    grounds_lines,
    grounds_text,
    limits_table,
    marks_table,
    peaks_table,
    reservations,
    setting_key,
    totals_by_load,
    totals_by_period,
    whole_period,
)
from engine.emissions.unit_account import UnitAccount
from engine.plant.clock import Interval

_MOST_TOLD = 20  # Episodes. More would push the verdicts off the screen.
_MOST_WARNINGS = 8  # Of a station, for the same reason.


def account_keys(account: Account, log: Log) -> dict[str, object]:
    (total,) = records(whole_period(account))
    permit = account.stack.permit
    return {
        **_judged_keys(account, log),
        "caps": records(caps_table(account.caps)),
        "permit": {rule.field: getattr(permit, rule.field) for rule in RULES},
        "doubtful_peaks": records(peaks_table(account)),
        "calibrations": records(marks_table(account)),
        "questions": [vars(question) for question in account.questions],
        **{key: total[key] for key in total if key not in ("label", "hours")},
        "operating_hours": total["hours"],
        "hours": account.hours,
        "days": records(totals_by_period(account, Interval.DAY)),
        "months": records(totals_by_period(account, Interval.MONTH)),
        "load_bands": records(totals_by_load(account)),
    }


def _judged_keys(account: Account, log: Log) -> dict[str, object]:
    """The limits are in the order given, though one that is given twice is judged and counted once."""
    keys = {found.limit: _limit_keys(account, found, log) for found in account.limits}
    return {
        "limits": [keys[limit] for limit in account.stack.permit.limits if limit in keys],
        "causes": records(causes_table(account, log)),
        "causes_by_month": records(causes_table(account, log, by_month=True)),
    }


def _limit_keys(account: Account, found: Compliance, log: Log) -> dict[str, object]:
    def periods(over: Sequence[Exceedance]) -> list[dict[str, object]]:
        return [
            {key: record[key] for key in ("start", "end", "mean", "periods", "cause", "action", "note")}
            | {"settings": {tag.name: record[setting_key(tag)] for tag in account.setting_tags}}
            for record in records(
                exceedances_table(account, [(found, one, Marked(None)) for one in over], log)
            )
        ]

    limit, grounds = found.limit, found.grounds
    return {
        **records(limits_table([found]).without("exceedance_count", "finding"))[0],
        **{key: getattr(limit, key) for key in ("share_percent", "confidence_percent", "of_totals")},
        "mean_so_far": found.mean_so_far,
        "exceedances": periods(found.exceedances),
        "episodes": periods(found.episodes),
        "kept_percent": found.worst_year and found.worst_year.kept_percent,
        "rests_on": grounds
        and {
            "tags": [tag.name for tag in grounds.tags],
            "read_as": grounds.read_as,
            "rules": grounds.rules,
            "message": grounds_text(account, found),
        },
        "unchecked_above": periods(found.doubts),
        "within_share": periods(found.within_share),
        "message": found.sentence,
    }


def _unit_keys(unit: UnitAccount) -> dict[str, object]:
    if unit.account and unit.log:
        return account_keys(unit.account, unit.log)
    judged = _judged_keys(unit.judged, unit.log) if unit.judged and unit.log else {"limits": []}
    return judged | {"caps": records(caps_table(unit.caps))}


def station_keys(station: Station) -> dict[str, object]:
    """Each unit has its account's keys too, where it has one."""
    units = [_unit_keys(unit) | row for unit, row in zip(station.units, records(station.table), strict=True)]
    return {
        "tonnes": station.tonnes,
        "operating_hours": station.operating_hours,
        "lack": station.lack or None,
        "g_per_mwh": station.g_per_mwh,
        "caps": records(caps_table(station.caps)),
        "units": units,
    }


def account_lines(account: Account, log: Log, unit: str = "") -> Iterator[str]:
    yield f"{', '.join(filter(None, [unit, account.period]))}: {account.verdict}"
    if account.limits:
        yield from aligned(limits_table(account.limits).without("finding").without_empty())
        yield from [*reservations(account.limits), *grounds_lines(account)]
    yield from _cap_lines(account.caps)
    if listed := account.listed:
        table = exceedances_table(account, listed[:_MOST_TOLD], log)
        table = table.without("action", "note", *map(setting_key, account.setting_tags))
        yield from ["", *aligned(table.without_empty())]
        if more := len(listed[_MOST_TOLD:]):
            yield f"--json and --out list {more:,} more."
        yield from [*_cause_lines(account, log), ""]
    yield from filter(None, [account.mass, account.trend, account.availability, _source(account)])


def _cause_lines(account: Account | None, log: Log | None, *heading: str) -> list[str]:
    table = causes_table(account, log) if account and log else None
    return ["", *heading, *aligned(table.without_empty())] if table and table.rows else []


def _source(account: Account | None) -> str:
    permit = account.stack.permit if account else Permit()
    told = ". ".join(filter(None, [permit.title.rstrip("."), permit.source]))
    return told and f"Permit: {told}"


def _cap_lines(uses: Sequence[CapUse]) -> list[str]:
    """The columns say all of a finding but what the use lacks."""
    table = caps_table(uses)
    rows = [{**row, "finding": use.lack} for row, use in zip(table.rows, uses, strict=True)]
    return ["", *aligned(replace(table, rows=rows).without_empty())] if uses else []


def station_lines(station: Station) -> Iterator[str]:
    """What a unit's tonnes lack is among the station's warnings."""
    yield station.headline
    yield from aligned(station.table.without("verdict", "lack").without_empty())
    if (limits := station.limits_table).rows:
        yield from ["", *aligned(limits.without_empty())]
        about = station.whose(lambda unit: grounds_lines(unit.judged) if unit.judged else ())
        yield from (f"{names}. {line}" for line, names in about.items())
    for unit in station.units:
        yield from _cause_lines(unit.judged, unit.log, unit.name)
    yield from [*_cap_lines(station.caps), ""]
    yield from filter(None, dict.fromkeys(_source(unit.judged) for unit in station.units))
    yield from (warnings := station.warnings)[:_MOST_WARNINGS]
    if more := len(warnings[_MOST_WARNINGS:]):
        yield f"--json and --out list {counted(more, 'more warning')}."


def permit_lines(table: ResultTable) -> list[str]:
    """The title and the source stand above the table, whose column they would stretch."""
    origin = [row for row in table.rows if row["entry"] in [rule.name for rule in ORIGIN]]
    rest = replace(table, rows=[row for row in table.rows if row not in origin and row["value"] is not None])
    titles = [str(row["value"]) for row in origin if row["value"]]
    return [*titles, *aligned(rest.without("note").without_empty())]
