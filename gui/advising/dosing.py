"""The set-point for NOx behind an SCR or SNCR, and the reagent that the advice takes."""

import math
from dataclasses import replace

from PySide6.QtWidgets import QLineEdit

from engine.advisor.case import Case
from engine.advisor.optimisation.dosing import Dosing
from engine.advisor.settings import AdvisorSettings
from engine.core.errors import InputError
from engine.core.table import ResultTable
from engine.importing.numbers import parse_number
from gui.advising.page import edit_settings, inner_form
from gui.widgets.cells import Cell
from gui.widgets.form import Form
from gui.widgets.table import Table
from gui.workspace import Workspace


class SetPointField:
    """Shown for a unit with a reagent, and for any other as long as a set-point is left to clear."""

    def __init__(self, tab: Workspace, form: Form) -> None:
        self._tab, self._outer, self._form = tab, form, form.add(inner_form())
        self._form.heading("Reagent")
        tip = "The least reagent that holds NOx at this value, in its own unit, is sought."
        self.line = self._form.add(QLineEdit(placeholderText="none: the permit's"), "NOx set-point", tip)
        self.line.editingFinished.connect(self._typed)

    def display(self, case: Case, wanted: bool) -> None:
        hold = case.settings.hold
        self._outer.set_row_visible(self._form, wanted and (bool(case.unit.dosed) or hold is not None))
        if not self.line.isModified():
            self.line.setText(Cell(hold).exact)

    def _typed(self) -> None:
        if not self.line.isModified():
            return
        self.line.setModified(False)
        text = self.line.text().strip()

        def change(settings: AdvisorSettings) -> AdvisorSettings:
            hold = parse_number(text)
            if text and (hold is None or not 0 < hold < math.inf):
                raise InputError(
                    f"'{text}' cannot be a set-point: type a number above 0, or nothing for the permit's."
                )
            return replace(settings, hold=hold)

        edit_settings(self._tab, "Change NOx set-point", change)


class DosingTable(Table):
    def display(self, dosing: Dosing | None) -> None:
        table = dosing.table if dosing else ResultTable((), ())
        self.setVisible(bool(table.rows))
        self.draw(table)
