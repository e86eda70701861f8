"""Choosing the tags that the trends show, and which of them share a plot."""

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QComboBox, QHeaderView, QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.data.cleaning.rows import ruling_tags
from engine.plant.tag import Role
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.table import Table
from gui.workspace import Workspace
from gui.workspaces.data.page import tag_label
from gui.workspaces.data.search import TagSearch

MOST_PLOTS = 6  # More would be too flat to read on a laptop's screen.
MOST_OVERLAID = 7  # There are no more colours that everyone can tell apart.
_USUAL_TRENDS = 4
_NEW = "new"
_PLOT_TIP = "Tags with the same number are overlaid on one plot."


class TrendPicker(QWidget):
    changed = Signal()

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab = tab
        self._chosen: list[list[str]] = []
        self._listed: list[str] = []
        self.search, self.table = TagSearch(self.refresh), Table()
        self.table.toggled.connect(lambda row, _, on: tab.attempt(lambda: self._tick(row, on)))
        self.table.entered.connect(lambda entries: tab.attempt(lambda: self._move(entries)))
        self.table.clicked.connect(self._open)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.search)
        layout.addWidget(self.table)

    @property
    def groups(self) -> list[list[str]]:
        """The tags of each plot: as the user chose, or else the target, the load and the first controls."""
        recipe = self._tab.project.plant.recipe
        known = set(recipe.names)
        if chosen := [kept for group in self._chosen if (kept := [name for name in group if name in known])]:
            return chosen
        first = [*recipe.outputs[:1], *ruling_tags(recipe)[:1], *recipe.with_role(Role.CONTROL)]
        usual = list(dict.fromkeys([*first, *recipe.inputs, *recipe.names]))
        return [[name] for name in usual[:_USUAL_TRENDS]]

    @property
    def names(self) -> list[str]:
        return [name for group in self.groups for name in group]

    @property
    def overlaid(self) -> bool:
        return any(len(group) > 1 for group in self.groups)

    def put_on_top(self, name: str) -> None:
        self._chosen = [[name], *filter(None, _without(self.groups, name))][:MOST_PLOTS]

    def overlay_or_stack(self) -> None:
        """Give each tag a plot if any are overlaid, and otherwise put them all on one."""
        names = self.names
        if self.overlaid and len(names) > MOST_PLOTS:
            raise InputError(f"At most {MOST_PLOTS} plots fit. Untick tags until {MOST_PLOTS} are left.")
        self._choose([[name] for name in names] if self.overlaid else [names])

    def refresh(self) -> None:
        recipe, groups = self._tab.project.plant.recipe, self.groups
        self._listed = listed = self.search.among(recipe.tags)
        plots = {name: str(number) for number, group in enumerate(groups, 1) for name in group}
        choices = (*(str(number + 1) for number in range(len(groups))), _NEW)

        def cell(row: int, column: int) -> Cell:
            name = listed[row]
            if column == 0:
                return Cell(
                    tag_label(recipe.tag(name)), checked=name in plots, tooltip=recipe.tag(name).label
                )
            tone = Tone.ACCENT if name in plots else None
            return Cell(plots.get(name, ""), choices=choices, tooltip=_PLOT_TIP, tone=tone)

        self.table.placeholder = self.search.nothing_found
        self.table.fill_lazily(["Tags shown", "Plot"], len(listed), cell)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)

    def _tick(self, row: int, shown: bool) -> None:
        name, groups = self._listed[row], self.groups
        if not shown:
            self._choose(_without(groups, name) if len(self.names) > 1 else groups)
        else:
            all_on_one = len(groups) == 1 and 1 < len(groups[0]) < MOST_OVERLAID
            self._choose([[*groups[0], name]] if all_on_one else [*groups, [name]])

    def _open(self, index: QModelIndex) -> None:
        if index.column() == 1:
            self.table.edit(index)
            if isinstance(editor := self.table.indexWidget(index), QComboBox):
                editor.showPopup()

    def _move(self, entries: list[Entry]) -> None:
        groups = self.groups
        for entry in entries:
            name = self._listed[entry.row]
            groups = [*_without(groups, name), []]
            groups[-1 if entry.text == _NEW else int(entry.text) - 1].append(name)
        self._choose(groups)

    def _choose(self, groups: list[list[str]]) -> None:
        groups = [group for group in groups if group]
        if len(groups) > MOST_PLOTS:
            raise InputError(
                f"At most {MOST_PLOTS} plots fit. Untick a tag, or overlay this one under 'Plot'."
            )
        if max(map(len, groups)) > MOST_OVERLAID:
            raise InputError(f"At most {MOST_OVERLAID} tags can share a plot. Choose another plot.")
        self._chosen = groups
        self.changed.emit()


def _without(groups: list[list[str]], name: str) -> list[list[str]]:
    return [[other for other in group if other != name] for group in groups]
