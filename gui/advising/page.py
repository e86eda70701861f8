"""What the pages of the Advisor and Tuning tabs share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QVBoxLayout, QWidget

from engine.advisor.case import Case
from engine.advisor.settings import AdvisorSettings
from engine.advisor.state import AdvisorState, Result, out_of_date
from engine.core.progress import Progress
from engine.project.project import Project
from gui.tabs import Tab
from gui.widgets.cells import Cell, Value
from gui.widgets.form import Form
from gui.widgets.table import Table
from gui.workspace import Need, Workspace


def model_need(project: Project) -> Need | None:
    plant = project.data
    if plant is None or plant.recipe.target is None:
        wanted = "Import plant data" if plant is None else "Choose a target"
        return Need(f"{wanted} and train a model first. This tab works from it.", (("Go to Data", Tab.DATA),))
    if project.study.chosen_for(plant.recipe.target) is None:
        message = f"This tab needs a model of {plant.recipe.target}, and there is none yet."
        return Need(message, (("Go to Compare", Tab.COMPARE),))
    return None


def edit_state(tab: Workspace, label: str, change: Callable[[AdvisorState], AdvisorState]) -> bool:
    return tab.document.edit(label, lambda project: project.with_advisor(change))


def edit_settings(tab: Workspace, label: str, change: Callable[[AdvisorSettings], AdvisorSettings]) -> bool:
    tab.banner.clear()
    return edit_state(tab, label, lambda state: replace(state, settings=change(state.settings)))


def bind_settings(tab: Workspace, form: Form) -> None:
    tab.bind(
        form,
        lambda project: project.advisor.settings,
        lambda project, settings: project.with_advisor(lambda state: replace(state, settings=settings)),
    )


def inner_form() -> Form:
    """A part of the settings that takes only the height it needs."""
    form = Form()
    form.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
    return form


class TextTable(Table):
    """A table of sentences. The columns from `first_wrapped` on share the width, and rows grow to fit."""

    def __init__(self, first_wrapped: int, placeholder: str = "") -> None:
        super().__init__(whole_rows=True, placeholder=placeholder)
        self._first_wrapped = first_wrapped
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setVerticalScrollMode(Table.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        # Only once all columns have their widths can the lines be counted.
        self.horizontalHeader().sectionResized.connect(
            self.resizeRowsToContents, Qt.ConnectionType.QueuedConnection
        )

    def fill_lazily(
        self,
        headers: Sequence[str],
        rows: int,
        source: Callable[[int, int], Cell | Value],
        row_headers: Sequence[str] = (),
    ) -> None:
        super().fill_lazily(headers, rows, source, row_headers)
        for column in range(self._first_wrapped, len(headers)):
            self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.resizeRowsToContents()

    def fit_column(self, column: int) -> None:
        """Give a column of short values no more than it needs."""
        self.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)

    def sizeHintForRow(self, row: int) -> int:
        return super().sizeHintForRow(row) + 6


class Page(QWidget):
    """While a page is in view, its `form` joins the settings, and `act` is the primary button.

    A page whose action heeds a set-point for NOx has a `holding_tip`, which then replaces the `action_tip`.
    """

    action: ClassVar[str]
    action_tip: ClassVar[str]
    holding_tip: ClassVar[str] = ""
    uses_limits: ClassVar[bool] = False
    uses_replay: ClassVar[bool] = False

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self.tab, self.form = tab, inner_form()
        self.bind_form()
        self.box = QVBoxLayout(self)
        self.box.setContentsMargins(6, 6, 6, 6)

    def bind_form(self) -> None:
        bind_settings(self.tab, self.form)

    @property
    def state(self) -> AdvisorState:
        return self.tab.project.advisor

    @property
    def case(self) -> Case:
        project = self.tab.project
        return project.advisor.case(project.data, project.study)

    def refresh(self, case: Case) -> None:
        raise NotImplementedError

    def act(self) -> None:
        raise NotImplementedError

    def work_out(self, label: str, function: Callable[[Case, Progress], Result], field: str) -> None:
        """Run an engine function in the background, and keep its result in this field of the state."""

        def done(result: Any) -> None:
            edit_state(self.tab, label, lambda state: replace(state, **{field: result}))

        self.tab.run(label, function, self.case, done=done)

    def announce(self, case: Case, sentence: str, results: Sequence[Result | None], *warnings: str) -> None:
        """Write the headline, and what stands against the results."""
        stale = any(result and out_of_date(result, case, self.state.tuning) for result in results)
        self.tab.headline.setText(("Simulated data. " if case.simulated else "") + sentence)
        outdated = "Out of date: the models, the data or the settings have changed since this was worked out."
        told = [outdated if stale else "", *warnings, *case.unit.warnings]
        self.tab.warnings.tell(list(dict.fromkeys(told)))
