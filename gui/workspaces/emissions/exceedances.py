"""The episodes over a limit with their causes, the doubtful peaks, and what is marked as calibration."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QTabBar, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.table import ResultTable
from engine.data.permit import Calibration, Permit
from engine.emissions.account import Account
from engine.emissions.causes import entry_for
from engine.emissions.tables import exceedances_table, marks_table, peaks_table
from gui.questions import typed
from gui.widgets.cells import Entry
from gui.widgets.controls import row
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.entry_form import offering_causes, write_entries
from gui.workspaces.emissions.settings import edit_permit

_LISTS = {
    "Episodes": "No period is listed as over a limit. The table above gives each verdict.",
    "Doubtful peaks": "No reading is set aside as a peak that may be span gas.",
    "Marked as calibration": "Nothing is marked as calibration.",
}
_PEAKS, _MARKS = 1, 2
_WHY = "Why were these readings no flue gas? The report lists the reason."


class ExceedancesPage(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab, self._reason = tab, ""
        self._account: Account | None = None
        self._tables: list[ResultTable] = []
        self.listing, self.table = QTabBar(), Table()
        self.table.add_link("Why?", self._explain)
        self.table.entered.connect(self._write)
        self.listing.setDrawBase(False)
        for name in _LISTS:
            self.listing.addTab(name)
        self.listing.currentChanged.connect(self._draw)
        tip = "The selected periods were span gas or maintenance. Their readings then count as unavailable."
        self.mark = tab.button("Mark as calibration…", tip, self._mark)
        self.unmark = tab.button("Take back", "Count the selected periods' readings again.", self._unmark)
        everything = tab.button(
            "Select all", "Or select several rows with Shift or Ctrl.", self.table.selectAll
        )
        layout = QVBoxLayout(self)
        layout.addWidget(row(self.listing, None, everything, self.mark, self.unmark))
        layout.addWidget(self.table, 1)
        self.unmark.hide()

    def display(self, account: Account) -> None:
        log = self._tab.project.log

        def tables() -> list[ResultTable]:
            episodes = offering_causes(exceedances_table(account, account.listed, log), log)
            return [episodes, peaks_table(account), marks_table(account)]

        self._tab.compute(tables, partial(self._show, account), "exceedances")

    def _show(self, account: Account, tables: list[ResultTable]) -> None:
        if self._account and self._account.subjects != account.subjects:
            self.table.finish_typing()
        self._account, self._tables = account, tables
        for place, (name, table) in enumerate(zip(_LISTS, tables, strict=True)):
            self.listing.setTabText(place, f"{name} ({len(table.rows):,})")
        self._draw(self.listing.currentIndex())

    def _draw(self, place: int) -> None:
        self.mark.setVisible(place != _MARKS)
        self.unmark.setVisible(place == _MARKS)
        self.table.placeholder = list(_LISTS.values())[place]
        self.table.clearSelection()
        if self._tables:
            self.table.draw(self._tables[place])

    def _explain(self, row: int) -> None:
        if (account := self._account) is None:
            return
        if place := self.listing.currentIndex():
            span = (account.peaks if place == _PEAKS else account.marks)[row]
            self._tab.explain(
                span.tag, span.start, span.end + (account.clock.step_s if account.clock.dated else 1)
            )
        else:
            self._tab.explain(*account.subjects[row])

    def _write(self, typed: list[Entry]) -> None:
        if (account := self._account) is None:
            return
        log, changes = self._tab.project.log, dict[int, dict[str, str]]()
        for each in typed:
            changes.setdefault(each.row, {})[self.table.keys[each.column]] = each.text
        entries = [(entry_for(account, log, row), texts) for row, texts in changes.items()]
        write_entries(self._tab, entries)

    def _selected(self) -> tuple[Account, Sequence[int]]:
        if self._account is None or not (places := self.table.selected_rows()):
            raise InputError("Select one or more rows of the list first.")
        return self._account, places

    def _mark(self) -> None:
        account, places = self._selected()
        marks: list[Calibration]
        if self.listing.currentIndex() == _PEAKS:
            marks = [account.peaks[place].marked("") for place in places]
        else:
            marks = [account.calibration_of(*account.listed[place][:2]) for place in places]
        if (reason := typed(self, "Mark as calibration", _WHY, self._reason)) is None:
            return
        if not (reason := " ".join(reason.split())):
            raise InputError("Nothing was marked. Give a reason, such as 'Daily span check'.")
        self._reason, new = reason, [replace(mark, reason=reason) for mark in marks]
        edit_permit(
            self._tab,
            "Mark as calibration",
            lambda permit: replace(permit, calibrations=tuple(dict.fromkeys([*permit.calibrations, *new]))),
        )

    def _unmark(self) -> None:
        account, places = self._selected()
        gone = {account.marks[place] for place in places}

        def change(permit: Permit) -> Permit:
            return replace(permit, calibrations=tuple(c for c in permit.calibrations if c not in gone))

        edit_permit(self._tab, "Take back the marks", change)
