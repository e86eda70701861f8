"""The tag table: what each tag is, and what it is to the models."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QGuiApplication, QPainter, QPen, QPixmap

from engine.core.arrays import true_runs
from engine.data.analysis.summary import OFTEN_MISSING, check_inputs
from engine.data.analysis.trends import Glance, glance_at
from engine.data.edits import with_description, with_valid_range
from engine.data.pipeline import PreparedData
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.data.roles import unfit_inputs, with_role, with_target, with_treatment_roles
from engine.data.tag_list import TagList, read_tag_list, with_tag_list
from engine.importing.small_tables import Table as TextTable
from engine.importing.small_tables import pasted_table, read_table
from engine.plant.tag import Quantity, Role, Tag
from gui.jobs.threads import wait_for
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import plain_tip, row
from gui.widgets.files import ask_files
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, edit_slowly, hint, selected, typed_number
from gui.workspaces.data.search import TagSearch

HEADERS = (
    "Tag",
    "Display name",
    "Role",
    "Quantity",
    "Unit",
    "Minimum",
    "Mean",
    "Maximum",
    "Missing",
    "Trend",
    "Note",
    "Description",
    "Valid from",
    "Valid to",
)
_TREND_SIZE = QSize(80, 18)
_WIDEST_COLUMN = 200  # In pixels, so that long descriptions leave the figures in view.
_MANY_ENTRIES = 50  # Each takes a pass over all tags, so more would stall the window.
_TITLE_TIP = "What sentences, plots, equations and reports call the tag. Left empty, it is the description."
_ROLE_TIPS = {
    Role.TARGET: "The tag that the models predict.",
    Role.CONTROL: "An input that the operator can set. The Advisor may propose moving it.",
    Role.DISTURBANCE: "An input that the operator must take as it comes.",
    Role.CONSTRAINT: "A further modelled tag, such as CO, that advice must keep within limits.",
    Role.IGNORED: "No model uses this tag.",
}


@dataclass(frozen=True)
class _Survey:
    """What takes time to find out about the tags."""

    glances: dict[str, Glance] = field(default_factory=dict)
    notes: dict[str, Cell] = field(default_factory=dict)


class TagsPage(Page):
    def __init__(self, tab: Workspace) -> None:
        super().__init__(tab)
        self.table = Table()
        self.table.setIconSize(_TREND_SIZE)
        self.table.widest_column = _WIDEST_COLUMN
        self.table.entered.connect(self._enter)
        self._survey = _Survey()
        self._names: list[str] = []
        self.search, self.tally = TagSearch(self._search), hint("")
        self.search.setMaximumWidth(320)
        self.role = Choice(
            {None: "Role of the selected tags…"}
            | {role: role.value for role in Role if role is not Role.TARGET}
        )
        self.role.setMinimumContentsLength(22)
        self.role.setToolTip(
            plain_tip("\n".join(f"{role.capitalize()}: {tip}" for role, tip in _ROLE_TIPS.items()))
        )
        self.role.chosen.connect(lambda role: tab.attempt(lambda: self._give_role(role)))
        tip = "a list with a row per tag: its name, description and unit."
        self.box.addWidget(row(self.search, self.tally))
        self.box.addWidget(self.table, 1)
        self.box.addWidget(
            row(
                self.role,
                None,
                tab.button("Import tag list…", f"Read {tip}", self._import_list),
                tab.button("Paste tag list", f"Take from the clipboard {tip}", self._paste_list),
            )
        )

    def refresh(self) -> None:
        self._fill(self._survey)
        self.compute(_survey, self._fill)

    def _search(self) -> None:
        # Otherwise the rows that were selected would stay so, with other tags in them.
        self.table.selectionModel().clear()
        self._fill(self._survey)

    def _fill(self, survey: _Survey) -> None:
        self._survey, recipe = survey, self.recipe
        self._names = names = self.search.among(recipe.tags)
        cells = cache(lambda row: self._cells(recipe.tag(names[row]), survey))
        self.tally.setText(f"{self.search.tally}. Double-click to edit.")
        self.table.placeholder = self.search.nothing_found
        self.table.fill_lazily(HEADERS, len(names), lambda row, column: cells(row)[column])

    def _cells(self, tag: Tag, survey: _Survey) -> list[Cell]:
        glance = survey.glances.get(tag.name)
        tone = Tone.MUTED if tag.role is Role.IGNORED else None
        valid_tip = "A reading beyond this is not believed. Leave it empty for no limit."
        return [
            Cell(tag.name, bold=tag.role.is_output, tone=tone, tooltip=tag.label),
            Cell(tag.plain_title, editable=True, tone=tone, tooltip=_TITLE_TIP),
            Cell(
                tag.role.value,
                choices=tuple(Role),
                tooltip=_ROLE_TIPS[tag.role],
                tone=Tone.ACCENT if tag.role.is_output else tone,
            ),
            Cell(
                tag.quantity.value,
                choices=tuple(Quantity),
                tone=tone,
                tooltip="It decides which cleaning rules and grey-box terms suit the tag.",
            ),
            Cell(
                tag.unit, editable=True, tone=tone, tooltip="Changing the unit does not convert the values."
            ),
            *(_glance_cells(glance, tone) if glance else [Cell()] * 5),
            survey.notes.get(tag.name, Cell()),
            Cell(tag.description, editable=True, tone=tone),
            Cell(tag.valid_low, editable=True, tooltip=valid_tip),
            Cell(tag.valid_high, editable=True, tooltip=valid_tip),
        ]

    def _enter(self, entries: list[Entry]) -> None:
        names = self._names

        def change(plant: PlantData) -> Recipe:
            for entry in entries:
                plant = plant.with_recipe(
                    _entered(plant, names[entry.row], HEADERS[entry.column], entry.text)
                )
            return plant.recipe

        label = "Change tags" if len(entries) > 1 else f"Change {HEADERS[entries[0].column].lower()}"
        if len(entries) > _MANY_ENTRIES or any(entry.text == Role.TARGET for entry in entries):
            self.tab.attempt(lambda: edit_slowly(self.tab, label, change))
        else:
            self.edit(label, change)

    def _give_role(self, role: Role) -> None:
        self.role.display(None)
        rows = selected(self.table, range(len(self._names)), "tag")
        self._enter([Entry(row, HEADERS.index("Role"), role) for row in rows])

    def _import_list(self) -> None:
        if paths := ask_files(self, "Import a tag list", several=False):
            self._take_list(lambda: read_table(paths[0], header=False))

    def _paste_list(self) -> None:
        text = QGuiApplication.clipboard().text()
        self._take_list(lambda: pasted_table(text, header=False))

    def _take_list(self, read: Callable[[], TextTable]) -> None:
        plant = self.plant

        def work() -> tuple[TagList, Recipe]:
            tag_list = read_tag_list(read(), plant.recipe.names)
            return tag_list, with_tag_list(plant.dataset, plant.recipe, tag_list)

        # The user waits, so the recipe cannot change meanwhile.
        tag_list, recipe = wait_for(self, "Reading the tag list…", work)
        self.edit("Apply tag list", lambda _: recipe)
        self.tab.banner.tell(tag_list.report([plant.recipe], [recipe]), Tone.GOOD)


def _entered(plant: PlantData, name: str, header: str, text: str) -> Recipe:
    recipe, tag = plant.recipe, plant.recipe.tag(name)
    match header:
        case "Display name":
            return recipe.with_tag(replace(tag, display_name=" ".join(text.split())))
        case "Description":
            return with_description(plant.dataset, recipe, name, text, tag.unit)
        case "Unit":
            return with_description(plant.dataset, recipe, name, tag.description, text)
        case "Role" if text == Role.TARGET:
            return with_target(plant.dataset, recipe, name)
        case "Role":
            return with_role(recipe, name, Role(text))
        case "Quantity":
            return with_treatment_roles(recipe, recipe.with_tag(replace(tag, quantity=Quantity(text))))
        case "Valid from":
            return with_valid_range(recipe, name, typed_number(text), tag.valid_high)
        case _:
            return with_valid_range(recipe, name, tag.valid_low, typed_number(text))


def _survey(prepared: PreparedData) -> _Survey:
    notes = {
        name: Cell(_brief(why), tone=Tone.MUTED, tooltip=f"It is not a default input: {why}.")
        for name, why in unfit_inputs(prepared).items()
    }
    for warning in check_inputs(prepared):
        notes[warning.tag] = Cell(_brief(warning.brief), tone=Tone.WARNING, tooltip=warning.message)
    return _Survey({name: glance_at(prepared, name) for name in prepared.recipe.names}, notes)


def _brief(reason: str) -> str:
    """'It is a copy of the target' as 'A copy of the target'."""
    words = reason.removeprefix("it is ").removeprefix("it ")
    return words[0].upper() + words[1:]


def _glance_cells(glance: Glance, tone: Tone | None) -> list[Cell]:
    share = "<0.1%" if 0 < glance.missing < 0.001 else f"{glance.missing:.1%}".replace(".0%", "%")
    missing = Cell(glance.missing, text=share, tone=Tone.WARNING if glance.missing > OFTEN_MISSING else None)
    tip = "Of all rows, after cleaning."
    figures = [Cell(value, tone=tone, tooltip=tip) for value in (glance.low, glance.mean, glance.high)]
    return [*figures, missing, Cell(picture=_sparkline(glance))]


def _sparkline(glance: Glance) -> QPixmap:
    """Drawn without the plotting library, which is slow to load."""
    x, y = glance.line
    picture = QPixmap(_TREND_SIZE)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setPen(QPen(colour(0), 0))
        painter.translate(0, picture.height() - 1)
        painter.scale(picture.width() - 1, 1 - picture.height())
        for start, stop in zip(*true_runs(np.isfinite(y)), strict=True):
            painter.drawPolyline(list(map(QPointF, x[start:stop].tolist(), y[start:stop].tolist())))
    return picture
