"""The cleaning rules, and what they found."""

from collections import Counter
from dataclasses import replace

from PySide6.QtCore import QModelIndex

from engine.core.errors import InputError
from engine.core.text import counted
from engine.data.analysis.summary import FAULT_NAMES, Finding, findings
from engine.data.cleaning.faults import ACTIONS
from engine.data.pipeline import PreparedData
from engine.data.plant import PlantData
from engine.data.recipe import DEFAULT_CLEANING, Action, CleaningRule, Fault, Recipe
from engine.plant.timeline import position_text
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.controls import label, row
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, fit_height, tag_label

_MEANINGS = {
    Fault.SENTINEL: "A logger's code such as -9999, 32767 or 1E+30, far from the tag's usual values.",
    Fault.RANGE: "A reading beyond the valid range that the tag table gives.",
    Fault.OFF: "A mill's current or flow well below zero. Clipping counts the mill as off.",
    Fault.OUTAGE: "The load stays near zero. All tags are left out there.",
    Fault.PURGE: "A NOx or O2 analyser sees air, zero gas or span gas, and recovers.",
    Fault.SPIKE: "One or two rows leap far outside the usual range and straight back.",
    Fault.FROZEN: "An analyser repeats one reading for longer than chance explains.",
}
_ACTION_TIP = (
    "Exclude: treat the reading as missing.\n"
    "Replace: hold the last good reading. A modelled tag is excluded instead, never made up.\n"
    "Clip: move the reading to the nearest allowed value.\n"
    "Keep: mark it, but use it as it is."
)
_SHOWN_AROUND_ROWS = 60


class CleaningPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.rules, self.found = Table(), Table(whole_rows=True)
        self.rules.placeholder = self.found.placeholder = "Looking for faulty readings…"
        self._findings: list[Finding] = []
        self.rules.entered.connect(self._change_rules)
        self.found.entered.connect(self._change_tags_rules)
        self.found.doubleClicked.connect(self._open)
        self.box.addWidget(
            label("Rules. They never change the raw data, and apply again to new files.", bold=True)
        )
        self.box.addWidget(self.rules, 3)
        self.found_title = label(bold=True)
        self.box.addWidget(self.found_title)
        self.box.addWidget(self.found, 2)
        self.box.addWidget(
            row(
                tab.button("Show on the trend", "Go to the first spell of the selected finding.", self._show),
                None,
                tab.button(
                    "Restore the default rules",
                    "Undo every change of an action, for all tags and for single ones.",
                    lambda: self.edit(
                        "Restore cleaning rules",
                        lambda plant: replace(plant.recipe, cleaning=DEFAULT_CLEANING),
                    ),
                ),
            )
        )

    def refresh(self) -> None:
        self.compute(_survey, self._fill)

    def _fill(self, survey: tuple[list[Finding], int]) -> None:
        self._findings, outage_rows = survey
        readings = Counter({Fault.OUTAGE: outage_rows})
        for found in self._findings:
            readings[found.fault] += found.rows
        rules = [
            [
                Cell(FAULT_NAMES[fault]),
                _action_cell(fault, self.recipe.rule(fault).action),
                Cell(readings[fault], tone=None if readings[fault] else Tone.MUTED),
                Cell(_MEANINGS[fault], tooltip=_MEANINGS[fault]),
            ]
            for fault in Fault
        ]
        self.rules.fill(("Fault", "Action", "Readings", "What it is"), rules)
        fit_height(self.rules)
        listed, prepared = self._findings, self.plant.prepared
        self.found.placeholder = "No faulty reading was found, so there is nothing to decide here."
        self.found.fill_lazily(
            ("Tag", "Role", "Fault", "Action", "Readings", "Share", "Spells", "First at"),
            len(listed),
            lambda row, column: self._cells(prepared, listed[row])[column],
        )
        tags = len({found.tag for found in self._findings})
        self.found_title.setText(
            f"Found in {counted(tags, 'tag')}. An action changed here holds for that tag alone."
            if tags
            else "Findings"
        )

    def _cells(self, prepared: PreparedData, found: Finding) -> list[Cell | str | float]:
        timeline, tag = prepared.timeline, prepared.recipe.tag(found.tag)
        share = found.rows / len(timeline.positions)
        return [
            tag_label(tag),
            tag.role.value,
            FAULT_NAMES[found.fault],
            _action_cell(found.fault, found.action),
            found.rows,
            Cell(share, text=f"{share:.2%}"),
            found.spells,
            position_text(timeline.positions[found.first_spell[0]], timeline.time_axis),
        ]

    def _change_rules(self, entries: list[Entry]) -> None:
        self._set([CleaningRule(list(Fault)[entry.row], Action(entry.text)) for entry in entries])

    def _change_tags_rules(self, entries: list[Entry]) -> None:
        changed = ((self._findings[entry.row], Action(entry.text)) for entry in entries)
        self._set([CleaningRule(found.fault, action, found.tag) for found, action in changed])

    def _set(self, rules: list[CleaningRule]) -> None:
        def change(plant: PlantData) -> Recipe:
            recipe = plant.recipe
            for rule in rules:
                if rule.action is Action.REPLACE and rule.tag in plant.prepared.outcomes:
                    raise InputError(
                        f"'{rule.tag}' is modelled, so its readings are never made up. Exclude or keep them."
                    )
                recipe = recipe.with_rule(rule)
            return recipe

        self.edit("Change cleaning rule", change)

    def _open(self, index: QModelIndex) -> None:
        if not self.found.cells.cell(index.row(), index.column()).choices:
            self._show()

    def _show(self) -> None:
        if not self._findings:
            raise InputError("Cleaning has found nothing to show.")
        found = self._findings[next(iter(self.found.selected_rows()), 0)]
        positions, (first, last) = self.plant.prepared.timeline.positions, found.first_spell
        around = _SHOWN_AROUND_ROWS + 2 * (last - first)
        self.trend_wanted.emit(
            found.tag, positions[max(first - around, 0)], positions[min(last + around, len(positions) - 1)]
        )


def _survey(prepared: PreparedData) -> tuple[list[Finding], int]:
    recipe = prepared.recipe
    used_first = dict.fromkeys([*recipe.outputs, *recipe.inputs, *recipe.names])
    return findings(prepared, used_first), int(prepared.outage.sum())


def _action_cell(fault: Fault, action: Action) -> Cell:
    return Cell(action.value, choices=ACTIONS[fault], tooltip=_ACTION_TIP, tone=Tone.ACCENT)
