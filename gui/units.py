"""The selector of the station's unit, and the menu that adds, renames, removes, joins and splits units."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QMenu, QWidget

from engine.core.text import quoted
from engine.project.project import Project
from engine.project.regrouping import as_one_unit, as_several_units
from engine.project.station import renamed, without_unit
from gui.document import Document
from gui.later_exports import read_files
from gui.questions import typed
from gui.widgets.colours import Tone
from gui.widgets.controls import plain_tip
from gui.widgets.files import ask_files
from gui.workspace import Workspace

_NARROWEST, _WIDEST = 70, 280  # In pixels. The bar of tabs needs the rest of a laptop's screen.


class UnitSelector(QWidget):
    """Shown only where there is a choice: with several units, and in the tabs that are about one."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.box = QComboBox(maxVisibleItems=20)
        self.box.setMinimumWidth(_NARROWEST)
        self.box.setMaximumWidth(_WIDEST)
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.box.setAccessibleName("Unit")
        self.box.currentIndexChanged.connect(document.select)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 0, 6, 0)
        self.caption = QLabel("Unit")
        layout.addWidget(self.caption)
        layout.addWidget(self.box)

    def display(self, *, wanted: bool) -> None:
        project, box = self._document.project, self.box
        titles = [unit.title for unit in project.units]
        box.blockSignals(True)
        if titles != [box.itemText(place) for place in range(box.count())]:
            box.clear()
            box.addItems(titles)
            box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
        box.setCurrentIndex(project.selected)
        box.blockSignals(False)
        box.setToolTip(plain_tip(f"{project.unit.title}\nCtrl+PgDown shows the next unit."))
        self.setVisible(wanted and len(titles) > 1)

    def show_work(self, keys: Collection[int | None]) -> None:
        """Tell of the jobs of the units that are not in view."""
        project = self._document.project
        others = [unit.title for unit in project.units if unit.key in keys and unit is not project.unit]
        self.caption.setText(f"Unit ({len(others)} more at work)" if others else "Unit")
        self.caption.setToolTip(plain_tip(f"Work is running on {quoted(others)}." if others else ""))

    def step(self, places: int) -> None:
        self.box.setCurrentIndex((self.box.currentIndex() + places) % self.box.count())


class UnitMenu(QMenu):
    """`tab` gives the workspace in view, and `attempt` carries out what the user asked for."""

    def __init__(
        self,
        selector: UnitSelector,
        tab: Callable[[], Workspace],
        attempt: Callable[[Callable[[], object]], None],
        may_stop_work: Callable[[str, Collection[int]], bool],
    ) -> None:
        super().__init__("&Unit", selector.window())
        self._tab, self._may_stop_work = tab, may_stop_work

        def add(text: str, action: Callable[[], object], keys: str = "") -> QAction:
            return self.addAction(text, keys, lambda: attempt(action))

        self._for_any = [add("&Add from files…", self._add), add("Re&name…", self._rename)]
        self._for_several = [add("&Remove", self._remove), add("&Join all into one", self._join)]
        self._for_one = [add("&Split by the tags' marks", self._split)]
        self.addSeparator()
        self._for_several += [
            add("Ne&xt unit", partial(selector.step, 1), "Ctrl+PgDown"),
            add("&Previous unit", partial(selector.step, -1), "Ctrl+PgUp"),
        ]

    def offer(self, project: Project, *, wanted: bool) -> None:
        fitting = [*self._for_any, *(self._for_several if project.units[1:] else self._for_one)]
        for action in self.actions():
            action.setEnabled(wanted and project.data is not None and action in fitting)

    def _add(self) -> None:
        from gui.workspaces.data.importer import add_as_units  # With the Data tab, and not at the start.

        if paths := ask_files(tab := self._tab(), "Add a unit"):
            read_files(tab, paths, partial(add_as_units, tab))

    def _rename(self) -> None:
        tab = self._tab()
        if (name := typed(tab, "Rename the unit", "The unit's name:", tab.project.unit.name)) is not None:
            tab.document.edit("Rename the unit", lambda project: renamed(project, name))

    def _remove(self) -> None:
        unit = self._tab().project.unit
        if self._may_stop_work("remove the unit", [unit.key]):
            self._tab().document.edit("Remove a unit", without_unit)
            self._tell(f"'{unit.title}' is removed, with its models.")

    def _join(self) -> None:
        project = self._tab().project
        if self._may_stop_work(
            "join the units", [unit.key for unit in project.units if unit is not project.unit]
        ):
            self._tab().edit_after("Join the units", as_one_unit)
            kept = f"It keeps the corrections, the permit and the models of '{project.unit.title}' alone."
            self._tell(f"All tags are now in one unit. {kept}")

    def _split(self) -> None:
        self._tab().edit_after("Split into units", as_several_units)
        self._tell("Each unit has its own tags and their limits. The models are with their target.")

    def _tell(self, outcome: str) -> None:
        self._tab().banner.tell(f"{outcome} Undo takes this back.", Tone.GOOD)
