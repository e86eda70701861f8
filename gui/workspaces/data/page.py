"""What the parts of the Data tab share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QLabel, QLineEdit, QSizePolicy, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.data.pipeline import PreparedData
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.importing.numbers import parse_number
from engine.plant.tag import Tag
from engine.project.project import Project
from gui.widgets.controls import label, plain_tip
from gui.widgets.table import Table
from gui.workspace import Workspace

T = TypeVar("T")


def edit_recipe(tab: Workspace, label: str, change: Callable[[PlantData], Recipe]) -> bool:
    """Make one step that can be undone, and say whether it was accepted."""
    tab.banner.clear()
    return tab.document.edit(label, partial(_with_recipe, change))


def edit_slowly(tab: Workspace, label: str, change: Callable[[PlantData], Recipe]) -> None:
    """For a change that has every tag judged again, which takes too long for the window's thread."""
    tab.banner.clear()
    tab.edit_after(label, partial(_with_recipe, change))


def _with_recipe(change: Callable[[PlantData], Recipe], project: Project) -> Project:
    recipe = change(project.plant)
    return (
        project
        if recipe == project.plant.recipe
        else project.with_data(lambda plant: plant.with_recipe(recipe))
    )


def typed_number(text: str) -> float | None:
    """A number as the user typed it; None for an empty field."""
    number = parse_number(text)
    if number is None and text.strip():
        raise InputError(f"'{text}' is not a number.")
    return number


def tag_labels(recipe: Recipe) -> dict[str, str]:
    return {tag.name: tag_label(tag) for tag in recipe.tags}


def tag_label(tag: Tag) -> str:
    """A name that only adds the unit's mark to the title would push the title out of view."""
    return tag.title if tag.plain_title in tag.name else tag.label


def text_field(tooltip: str, example: str = "") -> QLineEdit:
    field = QLineEdit(placeholderText=example)
    field.setToolTip(plain_tip(tooltip))
    return field


def hint(text: str) -> QLabel:
    """A few words that take up the slack in a row of controls."""
    made = label(text)
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return made


def fit_height(table: Table) -> None:
    """Give a short table no more than the height of its rows, and the width of the page."""
    stretch_last(table)
    table.setMaximumHeight(table.verticalHeader().length() + table.horizontalHeader().sizeHint().height() + 4)


def stretch_last(table: Table) -> None:
    """Let the last column take the room that is left, and cut its text short rather than scroll."""
    table.horizontalHeader().setSectionResizeMode(
        table.cells.columnCount() - 1, QHeaderView.ResizeMode.Stretch
    )


def selected(table: Table, items: Sequence[T], word: str) -> list[T]:
    """The items whose rows are selected."""
    if not table.selected_rows():
        raise InputError(f"Select a {word} in the table first.")
    return [items[row] for row in table.selected_rows()]


class Page(QWidget):
    """One view of the data. Only the page in front is refreshed."""

    trend_wanted = Signal(str, float, float)
    """Carries a tag and the span to show on the trends."""

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self.tab = tab
        self.box = QVBoxLayout(self)
        self.box.setContentsMargins(6, 6, 6, 6)

    @property
    def plant(self) -> PlantData:
        return self.tab.project.plant

    @property
    def recipe(self) -> Recipe:
        return self.plant.recipe

    def refresh(self) -> None:
        raise NotImplementedError

    def edit(self, label: str, change: Callable[[PlantData], Recipe]) -> bool:
        return edit_recipe(self.tab, label, change)

    def compute(
        self, work: Callable[[PreparedData], T], done: Callable[[T], object], key: str = "page"
    ) -> None:
        """Cleaning a year of data takes a second, so it is never done in the window's thread."""
        plant = self.plant

        def land(result: T) -> None:
            if self.tab.project.data is plant:
                done(result)

        self.tab.compute(lambda: work(plant.prepared), land, key)
