"""The sheets on emissions: the station's totals, and a unit's verdicts, exceedances and totals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.core.table import ResultTable, Row
from engine.data.log import WRITTEN, Log
from engine.emissions.account import Account
from engine.emissions.cap_use import CapUse
from engine.emissions.causes import causes_table
from engine.emissions.station import Station
from engine.emissions.tables import (
    caps_table,
    exceedances_table,
    grounds_lines,
    limits_table,
    marks_table,
    peaks_table,
    reservations,
    rules_text,
    setting_key,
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
# In characters. Longer ones would not fit across the page, in the tallest row that Excel has.
_LONGEST_TEXTS = {"cause": 100, "action": 400, "note": 600}


def write_emissions(station: Station, path: Path) -> None:
    """Several units have the station's sheet first, and then each its own."""
    check_name(path)
    book = Book()
    if several := bool(station.units[1:]):
        add_station(book, station)
    for number, unit in enumerate(station.units, 1):
        if unit.judged and unit.log:
            add_emissions(book, unit.judged, unit.log, *((unit.name, number) if several else ()))
    book.fit_to_paper()
    book.save(path)


def add_station(book: Book, station: Station) -> None:
    sheet = book.sheet("Station")
    title = ", ".join(filter(None, [f"The station's {station.subject}", station.period]))
    sheet.title(title, station.sentence)
    if station.simulated:
        sheet.paragraph(SIMULATED, "warning")
    table = station.table.without_empty()
    block = sheet.draw(table)
    if (limits := station.limits_table).rows:
        sheet.heading("Limits")
        sheet.draw(limits.without_empty())
    _write_caps(sheet, station.caps)
    if "tonnes" in table.keys:
        tonnes = table.keys.index("tonnes")
        sheet.add_chart(category_chart("bars", block, 0, [tonnes], f"{station.subject} by unit", "Tonnes"))


def add_emissions(book: Book, account: Account, log: Log, unit: str = "", number: int | None = None) -> Block:
    """Returns the table by day. In a station's workbook, `unit` and `number` tell the sheets apart."""

    def sheet(name: str, title: str, subtitle: str, *, landscape: bool = False) -> Sheet:
        new = book.sheet(_sheet_name(name, number), landscape=landscape)
        new.title(f"{unit}: {title[0].lower()}{title[1:]}" if unit else title, subtitle)
        return new

    _write_permit(sheet(unit or "Emissions", f"Emissions, {account.period}", account.verdict), account)
    table, written = exceedances_table(account, account.listed, log), [column.key for column in WRITTEN]
    settings = [setting_key(tag) for tag in account.setting_tags]
    subtitle = "Periods in a row are one episode."
    if table.only(*written).without_empty().columns:
        # Beside the settings, the user's text would run off the printed page.
        _write_causes(sheet("Exceedances", "Exceedances", subtitle, landscape=True), table.without(*settings))
        # Further pages repeat only the first column, which this heading fits.
        titles = ("Settings at exceedances", "Settings", "Episodes' means") if settings else None
    else:
        subtitle += " Load and settings are means over its time." * bool(settings)
        titles = ("Exceedances", "Exceedances", subtitle) if table.rows else None
    if titles:
        sheet(*titles, landscape=True).draw(table.without(*written), freeze=True)
    if (causes := causes_table(account, log)).rows:
        subtitle = (
            "A tonne or an hour counts once. Of a day or a month, only the hours above its limit count."
        )
        ranking = sheet("Causes", f"Causes of exceedances, {account.period}", subtitle)
        ranking.draw(causes.without_empty())
        if account.ledger.obstacle:
            ranking.paragraph(account.ledger.obstacle, "warning")
        months = causes_table(account, log, by_month=True)
        if len({row["month"] for row in months.rows}) > 1:
            ranking.heading("By month")
            ranking.draw(months.without_empty())
    lists = {"Marked as calibration": marks_table(account), "Doubtful peaks": peaks_table(account)}
    if lists := {heading: table for heading, table in lists.items() if table.rows}:
        subtitle = (
            "Marked readings count as unavailable. A doubtful peak rules out 'met' where it would matter."
        )
        aside = sheet("Set aside", "Readings set aside", subtitle)
        for heading, table in lists.items():
            aside.heading(heading)
            aside.draw(table)
    subtitle = "Each change is against the period before. Shaded tonnes lack a part of the operating time."
    return _write_totals(sheet("Totals", f"Totals of '{account.ledger.tag.title}'", subtitle), account)


def _write_causes(sheet: Sheet, table: ResultTable) -> None:
    """A text that is too long for its cell stands whole below the table."""
    texts = (str(row[key]) for row in table.rows for key in _LONGEST_TEXTS if _is_long(row, key))
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts), 1)}
    rows = [
        {
            **row,
            **{key: f"See text {numbers[str(row[key])]}." for key in _LONGEST_TEXTS if _is_long(row, key)},
        }
        for row in table.rows
    ]
    sheet.is_one_page_wide = True
    sheet.draw(replace(table, rows=rows), freeze=True)
    for text, number in numbers.items():
        sheet.heading(f"Text {number}")
        sheet.long_text(text)


def _is_long(row: Row, key: str) -> bool:
    return len(str(row[key] or "")) > _LONGEST_TEXTS[key]


def _sheet_name(name: str, number: int | None) -> str:
    """A long name loses its middle, because units of one plant differ at the end."""
    if number is None:
        return name
    text = _NOT_IN_SHEET_NAME.sub(" ", f"{number} {printable(name)}").strip()
    half = _LONGEST_SHEET_NAME // 2
    return text if len(text) <= _LONGEST_SHEET_NAME else f"{text[:half]}…{text[-half:]}"


def _write_permit(sheet: Sheet, account: Account) -> None:
    permit = account.stack.permit
    if account.stack.dataset.simulated:
        sheet.paragraph(SIMULATED, "warning")
    if account.limits:
        sheet.draw(limits_table(account.limits).without("finding"))
    for sentence in reservations(account.limits):
        sheet.paragraph(sentence, "warning")
    sheet.paragraph(" ".join(filter(None, [account.mass, account.trend, account.availability])))
    for warning in account.warnings:
        sheet.paragraph(warning, "warning")
    _write_caps(sheet, account.caps)
    sheet.heading("The permit")
    for text in filter(None, [permit.title, permit.source and f"Source: {permit.source}"]):
        sheet.paragraph(text)
    sheet.paragraph(
        f"Rules: {rules_text(permit)}. No start-up or shutdown is excluded unless a rule says so, and none "
        "from the tonnes. These are the user's settings, and conformity with no regulation is claimed."
    )
    if any(found.grounds for found in account.limits):
        sheet.heading("What each verdict rests on")
        for line in grounds_lines(account):
            sheet.paragraph(line)
    sheet.heading("Where the time went")
    sheet.draw(time_table(account))


def _write_caps(sheet: Sheet, uses: Sequence[CapUse]) -> None:
    if uses:
        sheet.heading("Caps")
        sheet.draw(caps_table(uses).without("finding").without_empty())
    for use in (use for use in uses if use.finding):
        sheet.paragraph(use.sentence, "warning" if use.lack else None)


def _write_totals(sheet: Sheet, account: Account) -> Block:
    tables = {}
    if account.clock.dated:
        if len((years := totals_by_period(account, Interval.YEAR)).rows) > 1:
            tables["By year"] = years
        tables["By month"] = totals_by_period(account, Interval.MONTH)
    tables["By load"] = totals_by_load(account)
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
