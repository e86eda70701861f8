"""Messages inside a tab."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy

from gui.widgets.colours import Tone, css
from gui.widgets.controls import flat_button, label

_LINES_FOLDED = 2


class Banner(QFrame):
    """A tinted strip that is hidden while it has nothing to say. A long list is folded."""

    def __init__(self, *, closable: bool = False) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.messages: tuple[str, ...] = ()
        self._label = label()
        self._more = flat_button("", checkable=True)
        self._more.toggled.connect(self._write)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 4, 4)
        layout.addWidget(self._label, 1)
        layout.addWidget(self._more, 0, Qt.AlignmentFlag.AlignTop)
        if closable:
            close = flat_button("×")
            close.setToolTip("Dismiss")
            close.clicked.connect(self.clear)
            layout.addWidget(close, 0, Qt.AlignmentFlag.AlignTop)
        self.hide()

    @property
    def text(self) -> str:
        return "\n".join(self.messages)

    def tell(self, messages: str | Sequence[str], tone: Tone = Tone.WARNING) -> None:
        self.messages = tuple(filter(None, [messages] if isinstance(messages, str) else messages))
        style = f"Banner {{ background: {css(tone, 0.14)}; border-left: 4px solid {css(tone)}; }}"
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self._write()
        self.setVisible(bool(self.messages))

    def clear(self) -> None:
        self.messages = ()
        self.hide()

    def _write(self) -> None:
        folded = self.messages[_LINES_FOLDED:]
        unfolded = self._more.isChecked()
        self._label.setText("\n".join(self.messages if unfolded else self.messages[:_LINES_FOLDED]))
        self._more.setText("Fewer" if unfolded else f"{len(folded)} more")
        self._more.setVisible(bool(folded))
