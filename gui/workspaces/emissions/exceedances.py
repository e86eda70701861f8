"""Every exceedance, with the load and the settings at the time."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.core.table import ResultTable
from engine.core.text import counted
from engine.emissions.account import Account
from engine.emissions.tables import exceedances_table
from gui.widgets.controls import label, row
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.settings import edit_permit


class ExceedancesPage(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self._account: Account | None = None
        self.table, self.note = Table(whole_rows=True), label()
        self.table.placeholder = "No period is listed as over a limit. The table above gives each verdict."
        tip = "The selected periods were span gas or maintenance. Their readings then count as unavailable."
        self.mark = tab.button("Mark as calibration", tip, self._mark)
        self.unmark = tab.button(
            "Remove the marks", "Count every marked period's readings again.", self._unmark
        )
        layout = QVBoxLayout(self)
        layout.addWidget(self.table, 1)
        layout.addWidget(row(self.note, self.mark, self.unmark))

    def display(self, account: Account) -> None:
        self._tab.compute(
            lambda: exceedances_table(account, account.listed), partial(self._show, account), "exceedances"
        )

    def _show(self, account: Account, table: ResultTable) -> None:
        self._account = account
        self.table.draw(table)
        marked = len(account.stack.permit.calibrations)
        self.note.setText(f"Marked as calibration: {counted(marked, 'period')}." if marked else "")
        self.mark.setEnabled(bool(table.rows))
        self.unmark.setEnabled(bool(marked))

    def _mark(self) -> None:
        account = self._account
        if account is None or not self.table.selected_rows():
            raise InputError("Select the exceedances that were a calibration first.")
        listed = account.listed
        periods = tuple(account.calibration_of(listed[place][1]) for place in self.table.selected_rows())
        edit_permit(
            self._tab,
            "Mark as calibration",
            lambda permit: replace(permit, calibrations=permit.calibrations + periods),
        )

    def _unmark(self) -> None:
        edit_permit(self._tab, "Remove the marks", lambda permit: replace(permit, calibrations=()))
