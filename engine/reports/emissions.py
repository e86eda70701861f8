"""The sheets on emissions: the station's totals, and a unit's verdicts, exceedances and totals."""

import re
from pathlib import Path
from typing import Any

from engine.core.table import ResultTable
from engine.core.text import figure
from engine.emissions.account import Account
from engine.emissions.station import Station
from engine.emissions.tables import (
    exceedances_table,
    limits_table,
    reservations,
    time_table,
    totals_by_load,
    totals_by_period,
)
from engine.plant.clock import Interval
from engine.reports.book import Book, check_name
from engine.reports.cells import printable
from engine.reports.charts import CategoryKind, category_chart
from engine.reports.sheet import Block, Sheet

SIMULATED = "The data is simulated. These results describe no real plant."

# Excel's rules for a sheet's name. An apostrophe is refused only at either end.
_LONGEST_SHEET_NAME, _NOT_IN_SHEET_NAME = 31, re.compile(r"[][\\/*?:'\s]+")


def write_emissions(found: Account | Station, path: Path) -> None:
    """A station's workbook has its own sheet first, and then each unit's."""
    check_name(path)
    book = Book()
    if isinstance(found, Account):
        add_emissions(book, found)
    else:
        add_station(book, found)
        for number, unit in enumerate(found.units, 1):
            if unit.judged:
                add_emissions(book, unit.judged, unit.name, number)
    book.fit_to_paper()
    book.save(path)


def add_station(book: Book, station: Station) -> None:
    sheet = book.sheet("Station", landscape=False)
    sheet.title(
        ", ".join(filter(None, [f"The station's {station.subject}", station.period])), station.sentence
    )
    if station.simulated:
        sheet.paragraph(SIMULATED, "warning")
    table = station.table.without_empty()
    block = sheet.draw(table)
    if (limits := station.limits_table).rows:
        sheet.heading("Limits")
        sheet.draw(limits.without_empty())
    if "tonnes" in table.keys:
        sheet.add_chart(
            category_chart(
                "bars", block, 0, [table.keys.index("tonnes")], f"{station.subject} by unit", "Tonnes"
            )
        )


def add_emissions(book: Book, account: Account, unit: str = "", number: int | None = None) -> Block:
    """Returns the table by day. In a station's workbook, `unit` and `number` tell the sheets apart."""

    def sheet(name: str, title: str, subtitle: str, *, landscape: bool = False) -> Sheet:
        new = book.sheet(_sheet_name(name, number), landscape=landscape)
        new.title(f"{unit}: {title[0].lower()}{title[1:]}" if unit else title, subtitle)
        return new

    _write_permit(sheet(unit or "Emissions", f"Emissions, {account.period}", account.verdict), account)
    if listed := account.listed:
        subtitle = "Each with the mean load and settings over the time that was averaged."
        exceedances = sheet("Exceedances", "Exceedances", subtitle, landscape=True)
        exceedances.draw(exceedances_table(account, listed), freeze=True)
    title = f"Totals of '{account.ledger.tag.title}'"
    return _write_totals(
        sheet(
            "Totals",
            title,
            "Each change is against the period before. Shaded tonnes lack a part of the operating time.",
        ),
        account,
    )


def _sheet_name(name: str, number: int | None) -> str:
    """A long name loses its middle, because units of one plant differ at the end."""
    if number is None:
        return name
    text = _NOT_IN_SHEET_NAME.sub(" ", f"{number} {printable(name)}").strip()
    half = _LONGEST_SHEET_NAME // 2
    return text if len(text) <= _LONGEST_SHEET_NAME else f"{text[:half]}…{text[-half:]}"


def _write_permit(sheet: Sheet, account: Account) -> None:
    if account.stack.dataset.simulated:
        sheet.paragraph(SIMULATED, "warning")
    if account.limits:
        sheet.draw(limits_table(account.limits).without("finding"))
    for sentence in reservations(account.limits):
        sheet.paragraph(sentence, "warning")
    sheet.paragraph(" ".join(filter(None, [account.mass, account.trend, account.availability])))
    for warning in account.warnings:
        sheet.paragraph(warning, "warning")
    sheet.heading("Where the time went")
    sheet.draw(time_table(account))
    sheet.heading("Rules")
    sheet.paragraph(_rules(account))


def _rules(account: Account) -> str:
    permit = account.stack.permit
    hour = f" and on {permit.hour_minutes:g} minutes" if permit.hour_minutes else ""
    day = f", and {permit.day_hours:g} of them" if permit.day_hours else ""
    excluded = [
        f"time under a load of {figure(permit.min_load)}" if permit.min_load else "",
        f"{permit.startup_minutes:g} minutes after each start" if permit.startup_minutes else "",
        f"{permit.shutdown_minutes:g} minutes before each stop" if permit.shutdown_minutes else "",
    ]
    return (
        f"Means are over operating time. An hour is valid with readings on {permit.hour_percent:g}% of "
        f"it{hour}, and a day with {permit.day_percent:g}% of it in valid hours{day}. Excluded from the "
        f"limits, but not from the tonnes: {', '.join(filter(None, excluded)) or 'nothing'}. These are "
        "the user's settings, and conformity with no regulation is claimed."
    )


def _write_totals(sheet: Sheet, account: Account) -> Block:
    tables = {"By load": totals_by_load(account)}
    if account.clock.dated:
        years = totals_by_period(account, Interval.YEAR)
        tables = {"By month": totals_by_period(account, Interval.MONTH), **tables}
        tables = {"By year": years, **tables} if len(years.rows) > 1 else tables
    for heading, table in tables.items():
        if table.rows:
            sheet.heading(heading)
            sheet.draw(table.without_empty())
    sheet.heading("By day")
    block = sheet.draw(_days(account))
    sheet.add_chart(daily_chart(block, account))
    return block


def _days(account: Account) -> ResultTable:
    """The chart's column stays, even where it is empty."""
    days = totals_by_period(account, Interval.DAY)
    shown = {*days.without_empty().keys, _charted(account)}
    return days.only(*(key for key in days.keys if key in shown))


def _charted(account: Account) -> str:
    return "mean" if account.ledger.obstacle else "tonnes"


def daily_chart(days: Block, account: Account) -> Any:
    """Of the tonnes or, without any, of the mean."""
    table = _days(account)
    column = table.keys.index(_charted(account))
    kind: CategoryKind = "lines" if account.ledger.obstacle else "columns"
    return category_chart(
        kind, days, 0, [column], f"'{account.ledger.tag.title}' by day", table.titles[column]
    )
