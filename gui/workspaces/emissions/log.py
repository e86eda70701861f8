"""The unit's log, to edit and delete from, and the causes of its exceedances in order of weight."""

import math
from dataclasses import replace
from functools import partial, reduce

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.data.log import LogEntry
from engine.emissions.account import Account
from engine.emissions.causes import causes_table
from engine.plant.timeline import has_time_axis, parse_span
from engine.project.project import Project
from gui.widgets.cells import Entry
from gui.widgets.controls import column, label, row, split
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.emissions.entry_form import offering_causes, write_entries

_NO_CAUSES = "Give an exceedance of this period a cause, and the causes are ranked here."
_NO_EXCEEDANCES = "This period has no exceedances. To rank earlier ones, choose another period on the left."


class LogPage(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self._entries: tuple[LogEntry, ...] = ()
        self.table = Table(placeholder="Nothing is written yet. Explain a period to add it.")
        self.ranking = Table()
        self._caption, self._no_mass = label(bold=True), label()
        self.table.add_link("Why?", self._explain)
        self.table.entered.connect(lambda typed: tab.attempt(partial(self._type, typed)))
        delete = tab.button("Delete", "Take the selected entries out of the log.", self._delete)
        entries = column(row(label("Entries", bold=True), None, delete), self.table)
        ranking = column(self._caption, self.ranking, self._no_mass)
        QVBoxLayout(self).addWidget(split((entries, 1), (ranking, 1), vertical=True))

    def display(self, account: Account | None) -> None:
        if [each.key for each in self._tab.project.log.entries] != [each.key for each in self._entries]:
            self.table.finish_typing()
            self.table.clearSelection()
        log = self._tab.project.log
        self._entries, table = log.entries, offering_causes(log.table, log)
        self.table.draw(replace(table, columns=[replace(c, editable=c.key != "tag") for c in table.columns]))
        period = f", {account.period}" if account else ""
        is_over = bool(account and any(found.exceedances for found in account.limits))
        self._caption.setText(f"Causes of the exceedances{period}")
        self.ranking.placeholder = _NO_CAUSES if is_over else _NO_EXCEEDANCES
        self._no_mass.setText(account.ledger.obstacle if account and is_over else "")
        self._no_mass.setVisible(bool(self._no_mass.text()))
        if account:
            ranked = partial(causes_table, account, log, by_month=account.clock.dated)
            self._tab.compute(ranked, self.ranking.draw, "ranking")
        else:
            self._tab.cancel("ranking")
            self.ranking.fill([], [])

    def _explain(self, place: int) -> None:
        entry = self._entries[place]
        self._tab.explain(entry.tag, entry.start, entry.end)

    def _type(self, typed: list[Entry]) -> None:
        dated, changes = has_time_axis(self._tab.project.plant.dataset), dict[int, dict[str, object]]()
        for each in typed:
            fields, key = changes.setdefault(each.row, {}), self.table.keys[each.column]
            if key == "start":
                fields[key] = parse_span(each.text, None, dated)[0]
            elif key == "end":
                fields[key] = parse_span(each.text, each.text, dated)[1] if each.text else math.inf
            else:
                fields[key] = each.text
        write_entries(self._tab, [(self._entries[place], fields) for place, fields in changes.items()])

    def _delete(self) -> None:
        if not (gone := [self._entries[place] for place in self.table.selected_rows()]):
            raise InputError("Select one or more entries first.")
        self._tab.document.edit("Delete from the log", partial(reduce, Project.without_entry, gone))
