"""Labelled fields that show a settings dataclass, and report each change to one of its fields."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from PySide6.QtCore import QLocale, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QSizePolicy,
    QWidget,
)

from gui.widgets.controls import flat_button, label, plain_tip

W = TypeVar("W", bound=QWidget)


class Choice(QComboBox):
    """A drop-down list of any values. `chosen` carries the one that the user picks."""

    chosen = Signal(object)

    def __init__(self, options: Mapping[Any, str] | None = None) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._values: list[Any] = []
        self.offer(options or {})
        self.currentIndexChanged.connect(lambda: self.chosen.emit(self.value))

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, options: Mapping[Any, str]) -> None:
        """Replace the options (value → text), keeping the present value where it is among them."""
        present = self.value
        with QSignalBlocker(self):
            self._values = list(options)
            self.clear()
            self.addItems(list(options.values()))
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, 600))
        self.display(present)

    def display(self, value: Any) -> None:
        """Show a value without reporting it as the user's choice."""
        if value in self._values:
            with QSignalBlocker(self):
                self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling a panel must not change the settings that pass under the pointer.
        super().wheelEvent(event) if self.hasFocus() else event.ignore()


class Number(QDoubleSpinBox):
    """A number that is reported once it is typed in full. It takes a decimal point or a comma."""

    def __init__(self, low: float, high: float, decimals: int = 0, unit: str = "") -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        self.setLocale(QLocale.c())
        self.setDecimals(decimals)
        self.setRange(low, high)
        self.setSuffix(f" {unit}" if unit else "")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(90)

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        return super().validate(text.replace(",", "." if self.decimals() else ""), position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        super().wheelEvent(event) if self.hasFocus() else event.ignore()


class Form(QWidget):
    """`edited` carries a field's name, its new value and its label."""

    edited = Signal(str, object, str)

    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QWidget] = {}
        self._displays: list[Callable[[Any], None]] = []
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def display(self, settings: object) -> None:
        """Show the settings' values without reporting them as edits."""
        with QSignalBlocker(self):
            for display in self._displays:
                display(settings)

    def add(self, widget: W, text: str = "", tooltip: str = "") -> W:
        """Add any widget, beside a label or across the form."""
        if tooltip:
            widget.setToolTip(plain_tip(tooltip))
        if text:
            caption = label(text)
            caption.setWordWrap(False)
            caption.setToolTip(widget.toolTip())
            widget.setAccessibleName(text)
            self._layout.addRow(caption, widget)
        else:
            self._layout.addRow(widget)
        return widget

    def heading(self, text: str) -> None:
        self.add(label(text, bold=True)).setContentsMargins(0, 6 if self._layout.rowCount() > 1 else 0, 0, 0)

    def set_row_visible(self, widget: QWidget, visible: bool) -> None:
        self._layout.setRowVisible(widget, visible)

    def fold(self, text: str = "Advanced") -> "Form":
        """A part of this form that is folded away until it is wanted."""
        inner = Form()
        inner.fields = self.fields
        inner.edited.connect(self.edited)
        self._displays.append(inner.display)
        toggle = flat_button(text, checkable=True)
        toggle.setArrowType(Qt.ArrowType.RightArrow)
        toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

        def unfold(shown: bool) -> None:
            toggle.setArrowType(Qt.ArrowType.DownArrow if shown else Qt.ArrowType.RightArrow)
            inner.setVisible(shown)

        toggle.toggled.connect(unfold)
        self.add(toggle)
        self.add(inner).hide()
        return inner

    def choice(self, field: str, text: str, tooltip: str, options: Mapping[Any, str]) -> Choice:
        widget = self.add(Choice(options), text, tooltip)
        widget.chosen.connect(self._bind(field, text, widget, widget.display))
        return widget

    def check(self, field: str, text: str, tooltip: str) -> QCheckBox:
        widget = self.add(QCheckBox(text), tooltip=tooltip)
        widget.toggled.connect(self._bind(field, text, widget, widget.setChecked))
        return widget

    def text(self, field: str, text: str, tooltip: str) -> QLineEdit:
        widget = self.add(QLineEdit(), text, tooltip)

        def display(value: str) -> None:
            if not widget.isModified():
                widget.setText(value)

        def finish() -> None:
            if widget.isModified():
                widget.setModified(False)
                report(widget.text().strip())

        report = self._bind(field, text, widget, display)
        widget.editingFinished.connect(finish)
        return widget

    def number(
        self,
        field: str,
        text: str,
        tooltip: str,
        limits: tuple[float, float],
        *,
        decimals: int = 0,
        unit: str = "",
        none: str = "",
    ) -> Number:
        """An int, or with `decimals` a float. `none`, such as "Automatic", offers None as well."""
        low, high = limits
        widget = self.add(Number(low - 10**-decimals if none else low, high, decimals, unit), text, tooltip)
        widget.setSpecialValueText(none)
        widget.setSingleStep(10 ** -min(decimals, 2))

        def change(value: float) -> None:
            report(None if none and value == widget.minimum() else value if decimals else round(value))

        report = self._bind(
            field, text, widget, lambda v: widget.setValue(widget.minimum() if v is None else v)
        )
        widget.valueChanged.connect(change)
        return widget

    def _bind(
        self, field: str, text: str, widget: QWidget, display: Callable[[Any], None]
    ) -> Callable[[Any], None]:
        self.fields[field] = widget
        self._displays.append(lambda settings: display(getattr(settings, field)))
        return lambda value: self.edited.emit(field, value, text)
