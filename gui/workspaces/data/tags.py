"""The tag table: what each tag is, and what it is to the models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QPainter, QPen, QPixmap

from engine.core.arrays import true_runs
from engine.data.analysis.summary import OFTEN_MISSING, check_inputs
from engine.data.analysis.trends import Glance, glance_at
from engine.data.edits import with_valid_range
from engine.data.pipeline import PreparedData
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.data.roles import unfit_inputs, with_chosen_role, with_described, with_target
from engine.plant.aspects import NONE, aspect_choices, aspect_text, is_open, typed_values
from engine.plant.tag import Aspect, Role, Tag
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone, colour
from gui.widgets.controls import plain_tip, row
from gui.widgets.form import Choice
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import Page, edit_slowly, hint, selected, typed_number
from gui.workspaces.data.search import TagSearch
from gui.workspaces.data.tag_dialogs import ASPECT_TIPS
from gui.workspaces.data.tag_lists import tag_list_buttons

_ASPECTS = {aspect.capitalize(): aspect for aspect in Aspect}
_DESCRIBING = ("Description", "Unit", *_ASPECTS)
_GLANCE = ("Minimum", "Mean", "Maximum", "Missing", "Trend")
HEADERS = ("Tag", "Display name", "Role", "Unit", *_GLANCE, "Note", "Valid from", "Valid to")
DESCRIPTION_HEADERS = ("Tag", *_DESCRIBING, "Role")
_GUESSED = " ?"
_TREND_SIZE = QSize(80, 18)
_WIDEST_COLUMN = 200  # In pixels, so that long descriptions leave the figures in view.
_MANY_ENTRIES = 50  # Each takes a pass over all tags, so more would stall the window.
_TITLE_TIP = "What sentences, plots, equations and reports call the tag. Left empty, it is the description."
_ROLE_TIPS = {
    Role.TARGET: "The tag that the models predict.",
    Role.CONTROL: "An input that the operator can set. The Advisor may propose moving it.",
    Role.DISTURBANCE: "An input that the operator must take as it comes.",
    Role.CONSTRAINT: "A further tag that is modelled and monitored, and that advice must keep within limits.",
    Role.IGNORED: "No model uses it. CO, slip, steam and carbon still guard advice, unless you choose this.",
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
        self.view = Choice({HEADERS: "Show readings", DESCRIPTION_HEADERS: "Show the description"})
        self.view.setMinimumContentsLength(18)
        self.view.setAccessibleName("Columns")
        self.view.chosen.connect(lambda: self._fill(self._survey))
        self.box.addWidget(row(self.search, self.tally, self.view))
        self.box.addWidget(self.table, 1)
        self.box.addWidget(row(self.role, None, *tag_list_buttons(tab)))

    def refresh(self) -> None:
        self._fill(self._survey)
        self.compute(_survey, self._fill)

    def _search(self) -> None:
        # Otherwise the rows that were selected would stay so, with other tags in them.
        self.table.selectionModel().clear()
        self._fill(self._survey)

    def _fill(self, survey: _Survey) -> None:
        self._survey, recipe, headers = survey, self.recipe, self.view.value
        self._names = names = self.search.among(recipe.tags)
        choices = {aspect: aspect_choices(aspect, recipe.tags) for aspect in Aspect}
        cells = cache(lambda row: _cells(recipe.tag(names[row]), survey, choices))
        self.tally.setText(f"{self.search.tally}. Double-click to edit.")
        self.table.placeholder = self.search.nothing_found
        self.table.fill_lazily(headers, len(names), lambda row, column: cells(row).get(headers[column]))

    def _enter(self, entries: list[Entry]) -> None:
        headers = self.view.value
        typed = [(self._names[entry.row], headers[entry.column], entry.text) for entry in entries]
        label = "Change tags" if len(typed) > 1 else f"Change {typed[0][1].lower()}"
        judges_anew = any(header in _DESCRIBING or text == Role.TARGET for _, header, text in typed)
        if judges_anew or len(typed) > _MANY_ENTRIES:
            self.tab.attempt(lambda: edit_slowly(self.tab, label, partial(_entered, entries=typed)))
        else:
            self.edit(label, partial(_entered, entries=typed))

    def _give_role(self, role: Role) -> None:
        self.role.display(None)
        rows = selected(self.table, range(len(self._names)), "tag")
        self._enter([Entry(row, self.view.value.index("Role"), role) for row in rows])


def _cells(tag: Tag, survey: _Survey, choices: dict[Aspect, tuple[str, ...]]) -> dict[str, Cell]:
    """By header, for both views."""
    glance = survey.glances.get(tag.name)
    tone = Tone.MUTED if tag.role is Role.IGNORED else None
    valid_tip = "A reading beyond this is not believed. Leave it empty for no limit."
    return {
        "Tag": Cell(tag.name, bold=tag.role.is_output, tone=tone, tooltip=tag.label),
        "Display name": Cell(tag.plain_title, editable=True, tone=tone, tooltip=_TITLE_TIP),
        "Description": Cell(tag.description, editable=True, tone=tone),
        "Role": Cell(
            tag.role.value,
            choices=tuple(Role),
            tooltip=_ROLE_TIPS[tag.role],
            tone=Tone.ACCENT if tag.role.is_output else tone,
        ),
        "Unit": Cell(
            tag.unit, editable=True, tone=tone, tooltip="Changing the unit does not convert the values."
        ),
        **{header: _aspect_cell(tag, aspect, choices[aspect], tone) for header, aspect in _ASPECTS.items()},
        **(dict(zip(_GLANCE, _glance_cells(glance, tone), strict=True)) if glance else {}),
        "Note": survey.notes.get(tag.name, Cell()),
        "Valid from": Cell(tag.valid_low, editable=True, tooltip=valid_tip),
        "Valid to": Cell(tag.valid_high, editable=True, tooltip=valid_tip),
    }


def _entered(plant: PlantData, entries: Sequence[tuple[str, str, str]]) -> Recipe:
    """Each entry is a tag, a column's header and a text. What describes the tags is proposed on once."""
    dataset, recipe = plant.dataset, plant.recipe
    described: dict[str, Tag] = {}
    for name, header, text in (entry for entry in entries if entry[1] in _DESCRIBING):
        described[name] = _described(described.get(name) or recipe.tag(name), header, text, recipe.tags)
    recipe = with_described(dataset, recipe, list(described.values()))
    for name, header, text in (entry for entry in entries if entry[0] in recipe.names):
        tag = recipe.tag(name)
        match header:
            case "Display name":
                recipe = recipe.with_tag(replace(tag, display_name=" ".join(text.split())))
            case "Role" if text == Role.TARGET:
                recipe = with_target(dataset, recipe, name)
            case "Role" if text != tag.role or len(entries) == 1:
                # A pasted table repeats the default roles, which must not set a guard aside.
                recipe = with_chosen_role(recipe, name, Role(text))
            case "Valid from":
                recipe = with_valid_range(recipe, name, typed_number(text), tag.valid_high)
            case "Valid to":
                recipe = with_valid_range(recipe, name, tag.valid_low, typed_number(text))
    return recipe


def _described(tag: Tag, header: str, text: str, among: tuple[Tag, ...]) -> Tag:
    if header not in _ASPECTS:
        return replace(tag, unit=text) if header == "Unit" else replace(tag, description=text)
    aspect = _ASPECTS[header]
    return tag.stating(aspect, **typed_values(aspect, text.removesuffix(_GUESSED), among))


def _aspect_cell(tag: Tag, aspect: Aspect, choices: tuple[str, ...], tone: Tone | None) -> Cell:
    """A guess differs from its plain word, so that picking that word is an entry, which confirms it."""
    text, tip = aspect_text(tag, aspect), ASPECT_TIPS[aspect]
    if aspect in tag.guessed:
        text, tone, tip = (
            (text or NONE) + _GUESSED,
            Tone.WARNING,
            f"Only guessed. Pick it to confirm it. {tip}",
        )
    return Cell(text, tooltip=tip, tone=tone, editable=is_open(aspect), choices=choices)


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
