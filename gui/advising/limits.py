"""The table of the operator's limits."""

from dataclasses import astuple, replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView

from engine.advisor.case import Case
from engine.advisor.optimisation.bounds import limits_of
from engine.advisor.settings import AdvisorSettings
from engine.core.errors import InputError
from engine.core.text import with_unit
from engine.importing.numbers import parse_number
from engine.plant.wording import bounds_text
from gui.advising.page import edit_settings
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.table import Table
from gui.workspace import Workspace

_FIELDS = ("low", "high", "step")
_NUMBER_WIDTH = 46
_CONTROL_TIPS = (
    "Advice never sets it lower. Empty: as low as it has been run at this load.",
    "Advice never sets it higher. Empty: as high as it has been run at this load.",
    "The largest move in one piece of advice. Empty: any.",
)


class LimitsTable(Table):
    """A row for each control and each constraint."""

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self._names: list[str] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.entered.connect(self._typed)

    def display(self, case: Case) -> None:
        unit, settings = case.unit, case.settings
        rows = {}
        for tag in unit.control_tags:
            values = zip(astuple(settings.limit(tag.name)), _CONTROL_TIPS, strict=True)
            cells = [Cell(value, tooltip=tip, editable=True) for value, tip in values]
            rows[tag.name] = [Cell(tag.title, tooltip=with_unit(tag.label, tag.unit)), *cells]
        for model in unit.models[1:]:
            tag, limit = model.target_tag, settings.limit(model.target)
            usual = bounds_text(*limits_of(model, AdvisorSettings()), tag)
            tip = f"Advice keeps it within these. With both empty, within its usual range: {usual}."
            cells = [Cell(value, tooltip=tip, editable=True) for value in (limit.low, limit.high)]
            rows[tag.name] = [Cell(tag.title, tooltip=with_unit(tag.label, tag.unit)), *cells, Cell()]
        for name in unit.unguarded:
            limit = settings.limit(name)
            cells = [Cell(value, editable=True) for value in (limit.low, limit.high)]
            rows[name] = [
                Cell(case.recipe.title(name), tooltip="It has no model yet.", tone=Tone.WARNING),
                *cells,
                Cell(),
            ]
        self._names = list(rows)
        self.fill(["Tag", "Low", "High", "Step"], list(rows.values()))
        header = self.horizontalHeader()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column in range(len(_FIELDS)):
            self.setColumnWidth(column + 1, _NUMBER_WIDTH)
        self.setFixedHeight(self.verticalHeader().length() + header.sizeHint().height() + 4)

    def _typed(self, entries: list[Entry]) -> None:
        typed: dict[str, dict[str, str]] = {}
        for entry in entries:
            typed.setdefault(self._names[entry.row], {})[_FIELDS[entry.column - 1]] = entry.text

        def change(settings: AdvisorSettings) -> AdvisorSettings:
            for name, texts in typed.items():
                numbers = {field: _number(text) for field, text in texts.items()}
                settings = settings.with_limit(name, replace(settings.limit(name), **numbers))
            return settings

        edit_settings(self._tab, "Change limits", change)


def _number(text: str) -> float | None:
    number = parse_number(text)
    if number is None and text.strip():
        raise InputError(f"'{text}' is not a number. Type one, or clear the cell for no limit.")
    return number
