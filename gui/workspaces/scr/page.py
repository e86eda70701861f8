"""What the pages of the SCR tab share."""

from typing import ClassVar

from PySide6.QtWidgets import QVBoxLayout, QWidget

from gui.advising.page import inner_form
from gui.widgets.form import Form
from gui.workspace import Workspace


class ScrPage(QWidget):
    """While a page is in view, its `form` joins the settings, and `act` is the primary button.

    `refresh` shows `tab.project`, and writes the tab's headline and warnings.
    """

    action: ClassVar[str]
    action_tip: ClassVar[str]

    def __init__(self, tab: Workspace, form: Form | None = None) -> None:
        super().__init__()
        self.tab, self.form = tab, form or inner_form()
        self.box = QVBoxLayout(self)
        self.box.setContentsMargins(6, 6, 6, 6)

    def refresh(self) -> None:
        raise NotImplementedError

    def act(self) -> None:
        raise NotImplementedError
