"""How a tab tells where it stands: messages, what it needs while empty, and progress while it works."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from engine.core.progress import Update
from engine.core.text import Notice, counted
from gui.widgets.colours import Tone, css
from gui.widgets.controls import as_paper, button, flat_button, label, scrolling

_Policy = QSizePolicy.Policy

_LINES = 2
# In pixels.
_MARGIN = 3
_BUTTONS_WIDTH = 110
_LIST_WIDTH = 760
_DISMISS_TIP = "You have judged this. It stays in the summary and in the report."
_STEPS = 1000
_PRIMARY_STYLE = """
QPushButton { background: #0072b2; color: white; border: 2px solid transparent; border-radius: 4px;
              padding: 6px 16px; font-weight: bold; }
QPushButton:hover { background: #005f96; }
QPushButton:focus { border-color: #e69f00; }
QPushButton:disabled { background: #8f9aa1; }
"""


class Banner(QFrame):
    """A tinted strip that is hidden while it has nothing to say. What does not fit opens in a list.

    A `clipped` one takes the room that it is given. `dismissed` carries a `Notice` that the user has judged.
    """

    changed = Signal()
    dismissed = Signal(object)

    def __init__(self, *, closable: bool = False, clipped: bool = False) -> None:
        super().__init__()
        self.setSizePolicy(_Policy.Preferred, _Policy.Preferred if clipped else _Policy.Maximum)
        self.notices: tuple[Notice, ...] = ()
        self._closable, self._clipped, self._folded = closable, clipped, False
        self._label = label()
        if clipped:
            self._label.setSizePolicy(_Policy.Ignored, _Policy.Ignored)
        self.more, self.close_button = flat_button(""), flat_button("×")
        self.more.clicked.connect(self._list_all)
        self.close_button.setToolTip("Dismiss")
        self.close_button.clicked.connect(self._close)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, _MARGIN, 4, _MARGIN)
        layout.addWidget(self._label, 1)
        layout.addWidget(self.more)
        layout.addWidget(self.close_button)
        self.hide()

    @property
    def messages(self) -> tuple[str, ...]:
        return tuple(notice.text for notice in self.notices)

    @property
    def text(self) -> str:
        return "\n".join(self.messages)

    def tell(self, messages: str | Sequence[str | Notice], tone: Tone = Tone.WARNING) -> None:
        told = filter(None, [messages] if isinstance(messages, str) else messages)
        self.notices = tuple(Notice(each) if isinstance(each, str) else each for each in told)
        style = f"Banner {{ background: {css(tone, 0.14)}; border-left: 4px solid {css(tone)}; }}"
        if self.notices and style != self.styleSheet():
            self.setStyleSheet(style)
        self._write()
        self.setVisible(bool(self.notices))
        self.changed.emit()

    def clear(self) -> None:
        self.tell(())

    def fold(self, folded: bool) -> None:
        """Leave only a button that counts the warnings, while something else needs the room."""
        self._folded = folded
        self._write()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._write()

    def _write(self) -> None:
        shown = self.messages[:_LINES]
        if self._clipped and not self._fits(shown):
            shown = shown[:1]
        cut_short = self._clipped and not self._fits(shown)
        hidden = len(self.notices) - len(shown)
        self._label.setText("\n".join(shown))
        self._label.setAlignment(Qt.AlignmentFlag.AlignTop if cut_short else Qt.AlignmentFlag.AlignVCenter)
        self._label.setVisible(not self._folded)
        more = f"{hidden} more" if hidden else "More"
        self.more.setText(counted(len(self.notices), "warning") if self._folded else more)
        judgeable = [notice for notice in self.notices if notice.keys]
        lone = len(self.notices) == 1 and not self._folded
        self.more.setVisible(bool(self._folded or hidden or cut_short or (judgeable and not lone)))
        self.close_button.setVisible(self._closable or bool(judgeable and lone))

    def _fits(self, messages: Sequence[str]) -> bool:
        room, metrics = QRect(0, 0, self.width() - _BUTTONS_WIDTH, 0), self.fontMetrics()
        needed = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, "\n".join(messages))
        return needed.height() < (_LINES + 0.5) * metrics.lineSpacing()

    def _close(self) -> None:
        if self._closable:
            self.clear()
        else:
            self.dismissed.emit(self.notices[0])

    def _list_all(self) -> None:
        """In a pop-up, so that the page stays where it is."""
        # A scroll area as the pop-up itself would swallow Escape and the click outside that close it.
        popup = QFrame(self, Qt.WindowType.Popup)
        popup.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        popup.setFrameShape(QFrame.Shape.Box)
        lines = QGridLayout(content := as_paper(QWidget()))
        lines.setSpacing(10)
        lines.setColumnStretch(0, 1)
        for number, notice in enumerate(self.notices):
            lines.addWidget(label(notice.text), number, 0)
            if notice.keys:
                dismiss = button("Dismiss", _DISMISS_TIP, partial(self.dismissed.emit, notice))
                dismiss.clicked.connect(popup.close)
                lines.addWidget(dismiss, number, 1)
        around = QHBoxLayout(popup)
        around.setContentsMargins(0, 0, 0, 0)
        around.addWidget(area := scrolling())
        area.setWidget(content)
        window = self.window().geometry()
        width = min(_LIST_WIDTH, window.width())
        popup.resize(width, min(content.heightForWidth(width - 4) + 4, window.height() * 2 // 3))
        corner = self.mapToGlobal(self.rect().topRight())
        above = corner.y() - popup.height()
        popup.move(max(corner.x() - width, window.left()), above if above > window.top() else corner.y())
        popup.show()


class StatusStrip(QWidget):
    """The foot of a workspace. Its height is fixed, so nothing that it says moves the page.

    The outcome of an action and the progress of work come first, and the warnings make way for them.
    """

    def __init__(self, job_bar: "JobBar", outcome: Banner, warnings: Banner) -> None:
        super().__init__()
        self._job_bar, self._outcome, self._warnings = job_bar, outcome, warnings
        self.setFixedHeight(_LINES * self.fontMetrics().lineSpacing() + 2 * _MARGIN + 2)
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        for part in (job_bar, outcome, warnings):
            self._layout.addWidget(part, 1)
        outcome.changed.connect(self.share_out)

    def share_out(self) -> None:
        taken = bool(self._outcome.notices) or not self._job_bar.isHidden()
        self._warnings.fold(taken)
        self._layout.setStretchFactor(self._warnings, 0 if taken else 1)


def make_primary(made: QPushButton) -> QPushButton:
    """Mark the button that a workspace is about."""
    made.setStyleSheet(_PRIMARY_STYLE)
    return made


class EmptyState(QWidget):
    """Says what is needed, with buttons that lead there."""

    def __init__(self) -> None:
        super().__init__()
        self.message = label(scale=1.15)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.buttons: list[QPushButton] = []
        self._row = QHBoxLayout()
        self._row.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(120, 0, 120, 0)
        layout.setSpacing(18)
        layout.addStretch(2)
        layout.addWidget(self.message)
        layout.addLayout(self._row)
        layout.addStretch(3)

    def display(self, message: str, buttons: Sequence[QPushButton]) -> None:
        self.message.setText(message)
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.buttons = list(buttons)
        for new in buttons:
            new.setMinimumHeight(32)
            self._row.addWidget(make_primary(new) if new is buttons[0] else new)


class JobBar(QWidget):
    """Progress and Stop."""

    def __init__(self, stop: Callable[[], object]) -> None:
        super().__init__()
        self.message = label()
        self.message.setWordWrap(False)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.stop_button = button("Stop", "Stop this work (Esc).", stop)
        self.stop_button.setShortcut("Esc")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(270)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._bar)
        layout.addWidget(self.stop_button)
        layout.addWidget(self.message, 1)
        self.hide()

    def display(self, update: Update) -> None:
        self.message.setText(update.message)
        self._bar.setRange(0, 0 if update.fraction is None else _STEPS)
        self._bar.setValue(round(_STEPS * (update.fraction or 0)))
