"""The NOx report's order: the first page, the station, the unit's emissions, SCR, advice and study."""

from contextlib import suppress

from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion
from engine.emissions.account import Account, account_of
from engine.emissions.station import shared_caps, station_of
from engine.project.project import Project
from engine.reports.advice import add_advice
from engine.reports.book import Book
from engine.reports.emissions import add_emissions, add_station, daily_chart
from engine.reports.nox.first_page import write_first_page
from engine.reports.nox.study_sheets import add_study
from engine.reports.scr import SERIES_SHEET, add_scr
from engine.reports.tuning import add_tuning
from engine.update.review import advised
from engine.update.scr import assess_unit

RAW_SHEETS = ("Test period", "Monitored NOx", SERIES_SHEET)
"""They feed the charts, and nobody reads them."""


def add_nox(book: Book, project: Project, progress: Progress) -> None:
    progress(Update("Accounting for the emissions", 0.0))
    account: Account | str
    try:
        account = account_of(project.plant, project.study, shared=shared_caps(project.units, project.period))
    except InputError as error:
        account = str(error)
    if project.advisor.advice is None:
        project = advised(project, portion(progress, 0.1, 0.3))
    scr = None
    with suppress(InputError):  # Most often there is no SCR.
        scr = assess_unit(project.unit, project.plant)
    first = book.sheet("NOx summary", landscape=False)
    write_first_page(first, project, account, scr)
    if project.units[1:]:
        add_station(book, station_of(project.units, project.period))
    if isinstance(account, Account):
        first.add_chart(daily_chart(add_emissions(book, account, project.log), account))
    if scr:
        add_scr(book, scr, project.unit.title)
    add_advice(book, project)
    add_tuning(book, project)
    add_study(book, project, portion(progress, 0.3, 1))
