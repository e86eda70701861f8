"""The manual, read from the pages that are installed with Fluewise."""

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QTextBrowser, QWidget

from engine.core.files import MANUAL
from gui.tabs import TABS, Tab

PAGES = (
    "nox-walkthrough",
    "audit-walkthrough",
    "importing",
    "history",
    "data",
    "emissions",
    "verdicts",
    "tonnes",
    "explain",
    "scr",
    "nowcast",
    "networks",
    "grey-box",
    "compare",
    "advisor",
    "guards",
    "dose",
    "folder",
    "monitoring",
    "tuning",
    "record",
    "data-methods",
    "model-methods",
    "advice-methods",
    "judgments",
    "indicators",
    "scoring",
    "audit-tables",
    "audit-methods",
    "reports",
    "projects",
    "commands",
    "python",
    "installing",
    "benchmarks",
    "architecture",
)


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Fluewise manual")
        self.resize(1040, 640)
        self.contents = QListWidget()
        self.contents.setFixedWidth(230)
        self.contents.setSpacing(2)
        self.contents.addItems([_title(page) for page in PAGES])
        self.contents.currentRowChanged.connect(lambda row: self._open(PAGES[row]))
        self.browser = QTextBrowser()
        self.browser.document().setDocumentMargin(16)
        self.browser.sourceChanged.connect(self._follow)
        layout = QHBoxLayout(self)
        layout.addWidget(self.contents)
        layout.addWidget(self.browser, 1)

    def explain(self, tab: Tab) -> None:
        """Come to the front, at the page about a tab."""
        self._open(TABS[tab].manual_page)
        self.show()
        self.raise_()
        self.activateWindow()

    def _open(self, page: str) -> None:
        self.browser.setSource(QUrl.fromLocalFile(MANUAL / f"{page}.md"))

    def _follow(self, source: QUrl) -> None:
        if (page := source.fileName().removesuffix(".md")) in PAGES:
            with QSignalBlocker(self.contents):
                self.contents.setCurrentRow(PAGES.index(page))


def _title(page: str) -> str:
    return (MANUAL / f"{page}.md").read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
