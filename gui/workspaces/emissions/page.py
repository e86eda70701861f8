"""What the Emissions tab's pages on causes share."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.core.errors import InputError
from engine.emissions.account import Account
from engine.explain.explanation import Explanation
from engine.explain.groups.comparison import GroupComparison
from engine.explain.period import usual_tag
from gui.advising.page import inner_form
from gui.jobs.threads import wait_for
from gui.widgets.colours import Tone
from gui.widgets.files import ask_save_path
from gui.widgets.form import Choice
from gui.workspace import Workspace


class CausePage(QWidget):
    """While it is in view, its `form` stands in for the permit's settings, and it writes the headline."""

    def __init__(self, tab: Workspace) -> None:
        super().__init__()
        self.tab, self.form = tab, tab.form.add(inner_form())
        tab.form.set_row_visible(self.form, False)
        self.tag = self.form.add(Choice(), "Tag", "The tag to explain.")
        self.found: Explanation | GroupComparison | None = None
        self._told: tuple[str, Sequence[str]] = "", ()
        self.box = QVBoxLayout(self)
        self.box.setContentsMargins(6, 6, 6, 6)

    def display(self, account: Account | None) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        if self.tab.project.data:
            self.announce(*self._told)

    def add_saving(self) -> None:
        self.form.add(self.tab.button("Save this page…", "As an Excel workbook, ready to print.", self._save))

    def offer_tags(self) -> str:
        """List the unit's tags, and give the chosen one. At first that is the stack's NOx."""
        plant, chosen = self.tab.project.plant, self.tag.value
        self.tag.offer(plant.recipe.titles(plant.recipe.names))
        if chosen not in plant.recipe.names and (usual := usual_tag(plant)):
            self.tag.display(usual.name)
        return str(self.tag.value)

    def announce(self, sentence: str, warnings: Sequence[str] = ()) -> None:
        self._told = sentence, warnings
        if self.isVisible():
            self.tab.headline.setText(
                "Simulated data. " * self.tab.project.plant.dataset.simulated + sentence
            )
            self.tab.warnings.tell(warnings)

    def _save(self) -> None:
        # Imported here, so that the tab opens without loading the spreadsheet library.
        from engine.reports.explanation import write_explanation

        if (found := self.found) is None:
            raise InputError("There is nothing to save yet.")
        if path := ask_save_path(self, "Save this page", f"{self.tab.document.name} explanation.xlsx"):
            wait_for(self, "Saving…", partial(write_explanation, found, self.tab.project.unit, path))
            self.tab.banner.tell(f"Saved as {path}", Tone.GOOD)
