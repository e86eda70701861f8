"""The bar of tabs: the two jobs as groups of steps, each marked as done, out of date or next."""

from contextlib import suppress
from enum import Enum

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QLabel, QSizePolicy, QToolButton, QWidget

from engine.advisor.state import Result, out_of_date
from engine.audit.ahp.weights import weigh
from engine.audit.audit import Audit
from engine.audit.lssvm.train import is_current
from engine.audit.scoring.scores import score
from engine.core.errors import InputError
from engine.models.model import Kind
from engine.networks.settings import NETWORK_KINDS
from engine.project.project import Project
from engine.study.trained import TrainedModel
from gui.tabs import JOBS, TABS, Tab
from gui.widgets.colours import Tone, css

_OPTIONAL = (Tab.NETWORKS, Tab.GREYBOX)  # Compare trains both, so neither is ever the next step.
_STYLE = """
QToolButton { border: none; border-bottom: 3px solid rgba(128, 128, 128, 60); }
QToolButton:hover, QToolButton:focus { background: rgba(128, 128, 128, 40); }
QLabel#job { background: #0072b2; color: white; font-weight: bold; border-radius: 3px; padding: 0 3px;
             margin: 6px 2px 7px 0; }
QToolButton:checked { background: palette(base); border-bottom-color: #1a8ccc; }
"""


class Mark(Enum):
    """A sign, its colour and its meaning. The signs differ, since colour alone would not serve everyone."""

    OPEN = ("○", Tone.MUTED, "Not done")
    NEXT = ("►", Tone.ACCENT, "The next step")
    DONE = ("✓", Tone.GOOD, "Done")
    STALE = ("⚠", Tone.WARNING, "Out of date")


def marks_of(project: Project) -> dict[Tab, Mark]:
    """In each job, the next step is the first open one after all that has been done.

    The SCR's tab is no step, since it needs nothing done. It has a mark only where the unit has an SCR.
    """
    marks = _nox_marks(project) | _audit_marks(project.audit)
    advice = project.advisor.advice
    # A test is called for only where the advice leaves a doubt that a test would settle.
    optional = _OPTIONAL if advice and advice.step_tests else (*_OPTIONAL, Tab.TUNING)
    for tabs in ([tab for tab in job if tab in marks] for job in JOBS.values()):
        begun = [place for place, tab in enumerate(tabs) if marks[tab] is not Mark.OPEN]
        if following := [tab for tab in tabs[begun[-1] + 1 if begun else 0 :] if tab not in optional]:
            marks[following[0]] = Mark.NEXT
    return marks | ({Tab.SCR: Mark.OPEN} if project.data and project.data.recipe.description.ducts else {})


def _mark(done: object, stale: object = False) -> Mark:
    return Mark.OPEN if not done else Mark.STALE if stale else Mark.DONE


def _nox_marks(project: Project) -> dict[Tab, Mark]:
    plant, study, state = project.data, project.study, project.advisor
    target, case = plant.recipe.target if plant else None, None
    with suppress(InputError):
        case = state.case(plant, study)

    def of_models(*models: TrainedModel | None) -> Mark:
        return _mark(models[0], any(model and study.outdated(model, plant) for model in models))

    def of_results(done: object, *results: Result | None) -> Mark:
        return _mark(done, any(result and out_of_date(result, case, state.tuning) for result in results))

    outputs = plant.recipe.outputs if plant else ()
    return {
        Tab.DATA: _mark(target),
        Tab.EMISSIONS: _mark(plant and any(limit.value for limit in plant.permit.limits)),
        Tab.NETWORKS: of_models(study.latest(target, NETWORK_KINDS)),
        Tab.GREYBOX: of_models(study.latest(target, [Kind.GREYBOX])),
        Tab.COMPARE: of_models(study.chosen_for(target), *map(study.chosen_for, outputs)),
        Tab.ADVISOR: of_results(state.advice, state.advice, state.monitoring),
        Tab.TUNING: of_results(state.tests or state.curves, *state.tests, state.curves),
    }


def _audit_marks(audit: Audit) -> dict[Tab, Mark]:
    weighed = bool(audit.index.criteria) and weigh(audit.index, audit.panel).weights is not None
    finished = weighed and audit.rows and (audit.scale or audit.evaluator)
    return {
        Tab.JUDGMENTS: _mark(weighed),
        Tab.INDICATORS: _mark(audit.rows),
        Tab.SCORING: _mark(finished, finished and audit.evaluator and not is_current(score(audit))),
    }


class StepButton(QToolButton):
    """Its size does not depend on its mark, so the bar never moves."""

    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self.tab, self.mark, self._sign = tab, Mark.OPEN, QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.setCheckable(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName(TABS[tab].title)
        self.setToolTip(TABS[tab].question)
        self._sign.setFixedWidth(
            max(self.fontMetrics().horizontalAdvance(mark.value[0]) for mark in Mark) + 1
        )
        self._sign.setVisible(tab not in (Tab.START, Tab.SCR))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 7, 4, 9)
        layout.setSpacing(3)
        layout.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout.addWidget(self._sign)
        layout.addWidget(QLabel(TABS[tab].title))
        self.setMinimumSize(layout.sizeHint())
        self.setMaximumWidth(layout.sizeHint().width() + 18)

    def display(self, mark: Mark) -> None:
        self.mark, (sign, tone, meaning) = mark, mark.value
        self._sign.setText(f'<span style="color:{css(tone)}">{sign}</span>')
        self.setToolTip(f"{meaning}. {TABS[self.tab].question}")
        self.setAccessibleDescription(meaning)


class StepBar(QWidget):
    chosen = Signal(object)
    """Carries the `Tab` that was clicked."""

    def __init__(self, selector: QWidget) -> None:
        super().__init__(styleSheet=_STYLE)
        # On a screen too narrow for it, it is squeezed rather than pushing the window off the edge.
        self.setMinimumWidth(1)
        self.buttons = {tab: StepButton(tab) for tab in TABS}
        group, layout = QButtonGroup(self), QHBoxLayout(self)
        group.buttonClicked.connect(lambda button: self.chosen.emit(button.tab))
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        captions = {tabs[0]: job for job, tabs in JOBS.items()}
        for tab, button in self.buttons.items():
            if tab in captions:
                layout.addSpacing(8)
                layout.addWidget(caption := QLabel(captions[tab], indent=0))
                caption.setObjectName("job")
            group.addButton(button)
            layout.addWidget(button, 100)
        layout.addStretch(1)
        layout.addWidget(selector)
        self.buttons[Tab.SCR].hide()

    def display(self, marks: dict[Tab, Mark]) -> None:
        self.buttons[Tab.SCR].setVisible(Tab.SCR in marks)
        for tab in marks.keys() - {Tab.SCR}:
            self.buttons[tab].display(marks[tab])
