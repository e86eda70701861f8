"""The unit at a glance, and the one action that works it all out."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from engine.plant.timeline import TagPeriod
from engine.project.merge import merged
from engine.project.project import Project
from engine.reports.report import Part
from engine.update.actions import carried_out
from engine.update.overview import Consultation, Overview, consult, needs_models, overview_of
from gui.model_search import find_models
from gui.saving import save_report
from gui.tabs import Tab
from gui.widgets.colours import Tone
from gui.widgets.controls import as_paper, label, row
from gui.widgets.status import make_primary
from gui.workspace import ANALYSE, ANALYSE_TIP, Workspace

_PENDING = "It is being worked out."


class Card(QFrame):
    """A title, a main sentence and further ones, and a button at the foot."""

    def __init__(self, title: str, text: str, action: QPushButton) -> None:
        super().__init__(frameShape=QFrame.Shape.StyledPanel)
        self.lead, self.body, self.action = label(bold=True), label(text), action
        self.lead.hide()
        layout = self._layout = QVBoxLayout(as_paper(self))
        layout.setContentsMargins(16, 14, 16, 16)
        layout.setSpacing(10)
        for part in (label(title, bold=True, scale=1.3), self.lead, self.body):
            layout.addWidget(part)
        layout.addStretch()
        layout.addWidget(action)

    def add(self, action: QPushButton) -> None:
        """A further button, above the card's own."""
        self._layout.insertWidget(self._layout.count() - 1, action)

    def display(self, sentences: Sequence[str], otherwise: str = "") -> None:
        self.lead.setText(sentences[0] if sentences else "")
        self.lead.setVisible(bool(sentences))
        self.body.setText("\n\n".join(sentences[1:]) if sentences else otherwise)


def side_by_side(*cards: Card) -> QWidget:
    """In equal widths, whatever they hold."""
    for card in cards:
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return row(*cards)


class OverviewPanel(QWidget):
    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self._tab, self._advice_tab = tab, Tab.ADVISOR
        go_to = tab.tab_wanted.emit
        self.title = label(bold=True, scale=1.6)
        self.analyse_button = make_primary(tab.button(ANALYSE, ANALYSE_TIP, self.analyse))
        report = tab.button("Save the report…", "An Excel workbook.", partial(save_report, tab, Part.NOX))
        self.emissions = Card(
            "Emissions", "", tab.button("See the emissions", "", lambda: go_to(Tab.EMISSIONS))
        )
        self.scr = Card("SCR", "", tab.button("See the SCR", "", lambda: go_to(Tab.SCR)))
        self.scr.hide()
        self._overview = Overview(())
        self.exceedance = tab.button(
            "Why was it exceeded?", "", lambda: self._explain(self._overview.exceedance)
        )
        self.finding = tab.button("Why did that happen?", "", lambda: self._explain(self._overview.finding))
        for card, why in ((self.emissions, self.exceedance), (self.scr, self.finding)):
            card.add(why)
            why.hide()
        self.model = Card("Model", "", tab.button("Compare the models", "", lambda: go_to(Tab.COMPARE)))
        self.act = tab.button("", "Undo brings the earlier model back.", self._carry_out)
        self.model.add(self.act)
        self.act.hide()
        self.advice = Card("Advice", "", tab.button("See the advice", "", lambda: go_to(self._advice_tab)))
        for card in (self.emissions, self.model, self.advice):
            card.display((), _PENDING)
        self.title.setWordWrap(False)
        self.title.setMinimumWidth(1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        layout.addWidget(row(self.title, None, self.analyse_button, report))
        layout.addWidget(side_by_side(self.emissions, self.scr, self.model, self.advice), 1)

    def refresh(self) -> None:
        project = self._tab.project
        simulated = " (simulated data)" if project.plant.dataset.simulated else ""
        self.title.setText(project.unit.title + simulated)
        self._tab.compute(partial(overview_of, project), self._display, "overview")

    def analyse(self) -> None:
        """Train what is missing or out of date, and then monitor, advise and plan."""
        if needs_models(self._tab.project):
            find_models(
                self._tab,
                lambda _, stopping: self._tab.banner.tell(stopping) if stopping else self._consult(),
            )
        else:
            self._consult()

    def _consult(self) -> None:
        tab, state = self._tab, self._tab.project.advisor

        def done(found: Consultation) -> None:
            tab.document.edit("Work out the advice", lambda project: project.with_advisor(found.added_to))
            tab.banner.tell(found.obstacle and f"No test could be planned. {found.obstacle}")

        case = state.case(tab.project.data, tab.project.study)
        tab.run("Working out the advice", consult, case, state.tuning, done=done)

    def _carry_out(self) -> None:
        tab, began, name = self._tab, self._tab.project, self.act.text()

        def done(result: Project) -> None:
            if tab.document.edit(name, lambda now: merged(began, now, result)) and result.study.review:
                tab.banner.tell(result.study.review.outcome, Tone.GOOD)

        tab.run(name, carried_out, began, done=done)

    def _explain(self, period: TagPeriod | None) -> None:
        if period:
            self._tab.explain(*period)

    def _display(self, overview: Overview) -> None:
        self._overview = overview
        self.exceedance.setVisible(overview.exceedance is not None)
        self.finding.setVisible(overview.finding is not None)
        waiting = _PENDING if self._tab.job_running else f"None yet. Press '{ANALYSE}'."
        self.emissions.display(overview.emissions)
        self.scr.display(overview.scr)
        self.scr.setVisible(bool(overview.scr))
        self.model.display(overview.model, waiting)
        self.act.setText(overview.action)
        self.act.setVisible(bool(overview.action))
        self.advice.display(overview.advice, waiting)
        self._advice_tab = Tab.TUNING if overview.test_is_next else Tab.ADVISOR
        self.advice.action.setText("See the test" if overview.test_is_next else "See the advice")
