"""The window's tabs, in the order of work. Each is built when first opened, so the window starts fast."""

from importlib import import_module

from PySide6.QtWidgets import QScrollArea, QTabWidget

from gui.document import Document
from gui.jobs.pool import Jobs
from gui.widgets.controls import AtLeast, scrolling
from gui.workspace import Workspace

QUESTIONS = {
    "Start": "Where do I begin?",
    "Data": "What is in my export, and which of it can be trusted?",
    "Networks": "Which network, and how small can it be?",
    "Grey box": "Which equation explains it?",
    "Compare": "Which model do I trust on unseen data?",
    "Advisor": "Is something wrong, and what should I move?",
    "Judgments": "What do the experts' comparisons say, and are they consistent?",
    "Indicators": "How did each plant do?",
    "Scoring": "Who ranks where, why, and how firmly?",
}

_STYLE = """
QTabBar::tab { padding: 7px 14px; border-bottom: 3px solid rgba(128, 128, 128, 60); }
QTabBar::tab:hover { background: rgba(128, 128, 128, 40); }
QTabBar::tab:selected { background: palette(base); border-bottom-color: #1a8ccc; }
"""


class Tabs(QTabWidget):
    """The tab "Grey box" is the class `GreyboxTab` of `gui.workspaces.greybox.tab`, and so on."""

    def __init__(self, document: Document, jobs: Jobs, start: Workspace) -> None:
        super().__init__(documentMode=True)
        self._document, self._jobs = document, jobs
        self.built: dict[str, Workspace] = {}
        self._frames: dict[str, QScrollArea] = {}
        self.tabBar().setStyleSheet(_STYLE)
        self.tabBar().setDrawBase(False)
        for number, (title, question) in enumerate(QUESTIONS.items()):
            # On a screen too small for a workspace, it scrolls rather than pushing the window off the edge.
            self._frames[title] = scrolling()
            self.addTab(self._frames[title], title)
            self.setTabToolTip(number, f"{question} (Ctrl+{number + 1})")
        self._place("Start", start)
        self.currentChanged.connect(lambda: self.go_to(self.title))

    @property
    def title(self) -> str:
        return self.tabText(self.currentIndex())

    @property
    def current(self) -> Workspace:
        return self.go_to(self.title)

    def go_to(self, title: str) -> Workspace:
        if title not in self.built:
            name = title.replace(" ", "")
            module = import_module(f"gui.workspaces.{name.lower()}.tab")
            self._place(title, getattr(module, f"{name}Tab")(self._document, self._jobs))
        self.setCurrentIndex(list(QUESTIONS).index(title))
        return self.built[title]

    def _place(self, title: str, workspace: Workspace) -> None:
        self.built[title] = workspace
        workspace.tab_wanted.connect(self.go_to)
        self._frames[title].setWidget(holder := AtLeast(workspace, 0))
        holder.show()
