"""The table of the operator's limits."""

import math
from collections.abc import Sequence
from dataclasses import astuple, replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView

from engine.advisor.case import Case
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import AdvisorSettings
from engine.core.errors import InputError
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import figure, with_unit
from engine.importing.numbers import parse_number
from engine.plant.tag import Tag
from gui.advising.page import edit_settings
from gui.widgets.cells import Entry
from gui.widgets.table import Table
from gui.workspace import Workspace

_FIELDS = ("low", "high", "step")
_COLUMNS = (Column("tag", "Tag"), *(Column(f, f.capitalize(), Kind.SETTING, editable=True) for f in _FIELDS))
_NUMBER_WIDTH = 46
_OTHER_TIP = "This tag is neither a control nor a guard. Clear the cell for no limit."
_GUARD_TIP = "Advice keeps these limits and the permit's. A grey one is the default."
_CONTROL_TIPS = (
    "Advice never sets it lower. Empty: as low as it has been run at this load.",
    "Advice never sets it higher. Empty: as high as it has been run at this load.",
    "The largest move in one piece of advice. Empty: any.",
)


class LimitsTable(Table):
    """A row for each control's signal and the tag that sets it, each guard, and any other limit."""

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self._names: list[str] = []
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # The signals of a row of dampers differ only at the ends of their names.
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.entered.connect(self._typed)

    def display(self, case: Case) -> None:
        unit, settings = case.unit.near_tests, case.settings
        rows: dict[str, Row] = {}
        for signal, actuator in zip(unit.control_tags, unit.actuators, strict=True):
            for tag in actuator.tags:
                if tag == signal or not tag.is_reading or tag.name in settings.limits:
                    rows[tag.name] = _row(tag, settings, _CONTROL_TIPS)
        for guard in unit.measured[1:]:
            ends, typed = limits_of(guard, settings), settings.limit(guard.target)
            rows[guard.target] = dict(_row(guard.target_tag, settings, (_GUARD_TIP,) * 2)) | {
                field: Marked(None, figure(end), "muted", _GUARD_TIP)
                for field, end in zip(_FIELDS, ends, strict=False)
                if math.isfinite(end) and getattr(typed, field) is None
            }
        for tag in map(case.recipe.tag, unit.unguarded):
            lacking = Marked(tag.title, tone="warning", note="It does not guard the advice.")
            rows[tag.name] = {**_row(tag, settings, ("", "")), "tag": lacking}
        for tag in case.recipe.tags:
            if tag.name in settings.limits and tag.name not in rows:
                rows[tag.name] = _row(tag, settings, (_OTHER_TIP,) * len(_FIELDS))
        self._names = list(rows)
        self.draw(ResultTable(_COLUMNS, list(rows.values())))
        header = self.horizontalHeader()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column in range(len(_FIELDS)):
            self.setColumnWidth(column + 1, _NUMBER_WIDTH)
        self.setFixedHeight(self.verticalHeader().length() + header.sizeHint().height() + 4)

    def _typed(self, entries: list[Entry]) -> None:
        typed: dict[str, dict[str, str]] = {}
        for entry in entries:
            typed.setdefault(self._names[entry.row], {})[_FIELDS[entry.column - 1]] = entry.text

        project = self._tab.project
        unit = project.advisor.case(project.data, project.study).unit

        def change(settings: AdvisorSettings) -> AdvisorSettings:
            for name, texts in typed.items():
                if texts.get("step", "").strip() and unit.place_of(name) is None:
                    raise InputError(
                        "Only a control has a largest step. Give an output a low or a high limit."
                    )
                numbers = {field: _number(text) for field, text in texts.items()}
                settings = settings.with_limit(name, replace(settings.limit(name), **numbers))
            return settings

        edit_settings(self._tab, "Change limits", change)


def _row(tag: Tag, settings: AdvisorSettings, tips: Sequence[str]) -> Row:
    """With a cell for as many of the limit's fields as there are tips."""
    ends = zip(_FIELDS, astuple(settings.limit(tag.name)), tips, strict=False)
    cells = {field: Marked(value, note=tip) for field, value, tip in ends}
    return {"tag": Marked(tag.title, note=with_unit(tag.label, tag.unit)), **cells}


def _number(text: str) -> float | None:
    number = parse_number(text)
    if number is None and text.strip():
        raise InputError(f"'{text}' is not a number. Type one, or clear the cell for no limit.")
    return number
