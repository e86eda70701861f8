"""Which rows are used, and for what: the three periods, excluded periods, and rules on rows."""

from dataclasses import replace

from engine.core.errors import InputError
from engine.data.analysis.summary import PeriodCount, period_counts
from engine.data.edits import with_exclusion, with_row_rule, with_split
from engine.data.plant import PlantData
from engine.data.recipe import Recipe, RowRule
from engine.plant.timeline import parse_position, position_text
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.controls import column, label, plain_tip, row, split
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, fit_height, selected, tag_label, text_field, typed_number

_PERIODS = {
    "Training": "The models learn from these rows.",
    "Validation": "Their size and settings are chosen on these.",
    "Test": "Never seen while a model is made. Every reported error comes from here.",
}


class PeriodsPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.periods, self.exclusions, self.rules = Table(), Table(whole_rows=True), Table(whole_rows=True)
        for table in (self.exclusions, self.rules):
            table.horizontalHeader().setStretchLastSection(True)
            table.setMinimumHeight(40)
        self.periods.placeholder = "Counting the rows…"
        self.exclusions.placeholder = "No period is excluded. Type one above, or select it on the trends."
        self.rules.placeholder = "There is no rule, so rows at every load and state are used."
        self._counts: list[PeriodCount] = []
        self.periods.entered.connect(self._move_borders)
        self.start = text_field("The first moment to leave out.")
        self.end = text_field("The last moment to leave out.")
        self.rule_tag, self.rule_side = Choice(), Choice({"above": "above", "below": "below"})
        self.rule_tag.setToolTip(plain_tip("The tag that decides whether a row is used."))
        self.rule_side.setToolTip(plain_tip("On which side of the value the rows are that you want to use."))
        self.rule_value = text_field("The limit, in the tag's unit.", "200")
        self.automatic = tab.button(
            "Split 60/20/20",
            "Let the borders divide the usable rows 60/20/20, also after more data is added.",
            lambda: self.edit("Split 60/20/20", lambda plant: replace(plant.recipe, split=None)),
        )
        excluding = column(
            label("Excluded periods", bold=True),
            row(
                self.start,
                self.end,
                tab.button(
                    "Exclude", "Leave this period out. You can also select it on a trend.", self._exclude
                ),
            ),
            self.exclusions,
            row(None, tab.button("Use again", "Take the selected periods back in.", self._include)),
        )
        ruling = column(
            label("Use only rows with", bold=True),
            self.rule_tag,
            row(
                self.rule_side,
                self.rule_value,
                tab.button("Add rule", "Leave out all other rows.", self._add_rule),
            ),
            self.rules,
            row(None, tab.button("Remove rule", "Remove the selected rules.", self._remove_rules)),
        )
        self._split = column(row(label("Periods", bold=True), None, self.automatic), self.periods)
        self.box.addWidget(self._split)
        self.box.addSpacing(8)
        self.box.addWidget(split((excluding, 1), (ruling, 1)), 1)

    def refresh(self) -> None:
        recipe, timeline = self.recipe, self.plant.prepared.timeline
        self._split.setVisible(not recipe.points)
        self.automatic.setEnabled(recipe.split is not None)
        self.rule_tag.offer({name: tag_label(recipe.tag(name)) for name in (*recipe.inputs, *recipe.names)})
        for field, word, position in zip(
            (self.start, self.end), ("from", "to"), timeline.extent, strict=True
        ):
            field.setPlaceholderText(f"{word} {self._text(position)}")
        self.exclusions.fill(
            ("From", "To"), [[self._text(p.start), self._text(p.end)] for p in recipe.exclusions]
        )
        tags = (recipe.tag(rule.tag) for rule in recipe.row_rules)
        self.rules.fill(
            ("Tag", "Is", "Value", "Unit"),
            [
                [tag_label(tag), rule.side, rule.value, tag.unit]
                for rule, tag in zip(recipe.row_rules, tags, strict=True)
            ],
        )
        self.compute(period_counts, self._fill_periods)

    def _fill_periods(self, counts: list[PeriodCount]) -> None:
        self._counts, rows = counts, []
        for (name, purpose), count in zip(_PERIODS.items(), counts, strict=True):
            movable = name != "Training"
            start = Cell(
                self._text(count.start),
                editable=movable,
                tone=Tone.ACCENT if movable else None,
                tooltip="Type where the period begins, or drag its border on the trends." if movable else "",
            )
            usable = Cell(
                count.usable,
                tone=None if count.usable else Tone.BAD,
                tooltip="Rows with the target and every input.",
            )
            rows.append(
                [Cell(name), start, Cell(self._text(count.end)), Cell(count.rows), usable, Cell(purpose)]
            )
        self.periods.fill(("Period", "From", "To", "Rows", "Usable", "Purpose"), rows)
        fit_height(self.periods)
        self.periods.setMinimumHeight(self.periods.maximumHeight())

    def _text(self, position: float) -> str:
        return position_text(position, self.plant.prepared.timeline.time_axis)

    def _move_borders(self, entries: list[Entry]) -> None:
        def change(plant: PlantData) -> Recipe:
            starts = [count.start for count in self._counts]
            for entry in entries:
                starts[entry.row] = parse_position(entry.text, plant.prepared.timeline.time_axis)
            return with_split(plant.prepared, starts[1], starts[2])

        self.edit("Move period border", change)

    def _exclude(self) -> None:
        time_axis = self.plant.prepared.timeline.time_axis
        start, end = (
            parse_position(self.start.text(), time_axis),
            parse_position(self.end.text(), time_axis, end=True),
        )
        if self.edit("Exclude period", lambda plant: with_exclusion(plant.prepared, start, end)):
            self.start.clear()
            self.end.clear()

    def _include(self) -> None:
        chosen = selected(self.exclusions, self.recipe.exclusions, "period")
        kept = tuple(period for period in self.recipe.exclusions if period not in chosen)
        self.edit("Use period again", lambda plant: replace(plant.recipe, exclusions=kept))

    def _add_rule(self) -> None:
        value = typed_number(self.rule_value.text())
        if value is None:
            raise InputError("Type the value that the tag must stay above or below.")
        rule = RowRule(self.rule_tag.value, self.rule_side.value, value)
        if self.edit("Add row rule", lambda plant: with_row_rule(plant.recipe, rule)):
            self.rule_value.clear()

    def _remove_rules(self) -> None:
        chosen = selected(self.rules, self.recipe.row_rules, "rule")
        kept = tuple(rule for rule in self.recipe.row_rules if rule not in chosen)
        self.edit("Remove row rule", lambda plant: replace(plant.recipe, row_rules=kept))
