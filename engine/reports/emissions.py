"""The sheets on emissions: verdicts, exceedances, and totals by month, load band and day."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from engine.core.text import figure
from engine.emissions.account import Account
from engine.emissions.compliance import Verdict
from engine.emissions.ledger import Change
from engine.plant.clock import Interval, moment_text
from engine.reports.book import Book, check_name
from engine.reports.cells import Entry, Shade, Styled
from engine.reports.charts import CategoryKind, category_chart
from engine.reports.sheet import ALIKE, Block, Sheet

SHADES: dict[Verdict, Shade] = {Verdict.MET: "good", Verdict.EXCEEDED: "bad", Verdict.NOT_CHECKED: "warning"}
SIMULATED = "The data is simulated. These results describe no real plant."

_SHARE = "+0.0%;-0.0%;0.0%"


def write_emissions(account: Account, path: Path) -> None:
    check_name(path)
    book = Book()
    add_emissions(book, account)
    book.fit_to_paper()
    book.save(path)


def add_emissions(book: Book, account: Account) -> Block:
    """Returns the table by day."""
    sheet, ledger = book.sheet("Emissions", landscape=False), account.ledger
    sheet.title(f"Emissions, {account.period}", account.verdict)
    if account.stack.dataset.simulated:
        sheet.paragraph(SIMULATED, "warning")
    if account.limits:
        rows: list[list[Entry]] = [
            [
                *(
                    each.title,
                    each.limit.averaging.label.capitalize(),
                    Styled(each.value, "General"),
                    each.unit,
                ),
                Styled(each.verdict.label, shade=SHADES[each.verdict], bold=True),
                *(
                    each.highest,
                    None if each.obstacle else Styled(each.margin, _SHARE),
                    len(each.exceedances),
                ),
            ]
            for each in account.limits
        ]
        sheet.table(
            ["Tag", "Averaging", "Limit", "Unit", "Verdict", "Highest", "Margin", "Exceedances"], rows
        )
    for each in account.limits:
        if each.obstacle:
            sheet.paragraph(each.sentence, "warning")
    sheet.paragraph(" ".join(filter(None, [account.mass, account.trend, account.availability])))
    for warning in account.warnings:
        sheet.paragraph(warning, "warning")
    sheet.heading(f"Where the time went, for '{ledger.tag.title}'")
    sheet.table(
        ["Time", "Hours"], ((name, hours) for name, hours in account.hours.items() if hours), ["", "#,##0.0"]
    )
    sheet.heading("Rules")
    sheet.paragraph(_rules(account))
    if account.listed:
        _write_exceedances(book.sheet("Exceedances"), account)
    return _write_totals(book.sheet("Totals", landscape=False), account)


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


def _write_exceedances(sheet: Sheet, account: Account) -> None:
    sheet.title("Exceedances", "Each with the mean load and settings over the time that was averaged.")
    dated = account.clock.dated

    def moment(position: float) -> Entry:
        return np.datetime64(round(position), "s") if dated else moment_text(position, dated)

    rows = (
        [
            *(moment(one.start), moment(one.end), each.title, each.limit.averaging.label.capitalize()),
            *(Styled(each.value, "General"), one.mean, Styled(verdict.label, shade=SHADES[verdict])),
            *account.settings_at(one),
        ]
        for each, one, verdict in account.listed
    )
    settings = [tag.heading for tag in account.setting_tags]
    sheet.table(["From", "To", "Tag", "Averaging", "Limit", "Mean", "Verdict", *settings], rows, freeze=True)


def _write_totals(sheet: Sheet, account: Account) -> Block:
    ledger, name = account.ledger, account.ledger.tag.title
    sheet.title(f"Totals of '{name}'", "Each change is against the period before.")

    def table(heading: str, first: str, changes: Sequence[Change]) -> Block:
        sheet.heading(heading)
        formats = ["", *(_SHARE if header == "Change" else ALIKE for header in ledger.headers)]
        return sheet.table(
            [first, *ledger.headers], ([c.now.label, *ledger.figures(c)] for c in changes), formats
        )

    if account.clock.dated:
        table("By month", "Month", ledger.by_period(Interval.MONTH, account.slots))
    if bands := account.bands:
        table("By load", "Load", bands)
    days = table("By day", "Day", ledger.by_period(Interval.DAY, account.slots))
    sheet.add_chart(daily_chart(days, account))
    return days


def daily_chart(days: Block, account: Account) -> Any:
    """Of the tonnes or, without any, of the mean."""
    ledger = account.ledger
    column = 2 if ledger.obstacle else 1 + ledger.headers.index("Tonnes")
    kind: CategoryKind = "lines" if ledger.obstacle else "columns"
    return category_chart(kind, days, 0, [column], f"'{ledger.tag.title}' by day", ledger.headers[column - 1])
