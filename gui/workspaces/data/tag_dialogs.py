"""What a click in the drawing opens: correcting an item's tags, and picking the tag for a measurement."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QDialog,
    QDialogButtonBox,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from engine.core.errors import InputError
from engine.core.text import listed, with_unit
from engine.data.diagram import Item, signal_text
from engine.plant.aspects import NONE, aspect_choices, aspect_text, confirmed, is_open, typed_values
from engine.plant.description import Slot
from engine.plant.tag import Aspect, Tag
from gui.widgets.colours import Tone
from gui.widgets.controls import button, label
from gui.widgets.form import Form
from gui.widgets.status import Banner
from gui.workspaces.data.page import tag_label
from gui.workspaces.data.search import TagSearch

ASPECT_TIPS = {
    Aspect.QUANTITY: "What the tag measures. It decides the tag's cleaning and its default role.",
    Aspect.PLACE: "Where along the gas's way it is. A reagent is dosed at the SCR inlet.",
    Aspect.SIDE: "Which duct or probe it is, such as A or B.",
    Aspect.ACTUATOR: "Tags with the same name here are the signals of one thing that the operator moves.",
    Aspect.SIGNAL: "The operator sets an actuator's bias, or else its set-point, or else its demand.",
    Aspect.BASIS: "How the reading is stated. Join several parts with commas, as in 'dry, at 6% O2'.",
}
_Buttons = QDialogButtonBox
_WIDTH = 460  # In pixels.
_MOST_ROWS = 6


class _Dialog(QDialog):
    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(_WIDTH)
        self.finished.connect(self.deleteLater)
        self.box = QVBoxLayout(self)
        self.buttons = _Buttons(_Buttons.StandardButton.Ok | _Buttons.StandardButton.Cancel)
        self.buttons.rejected.connect(self.reject)


class ItemDialog(_Dialog):
    """`corrected` carries the item's tags, with what the user changed or confirmed as stated."""

    corrected = Signal(object)
    other_tag_wanted = Signal()

    def __init__(self, parent: QWidget, item: Item, among: tuple[Tag, ...]) -> None:
        super().__init__(parent, item.heading)
        self._tags, self._among, self._question = item.tags, among, item.question
        self._texts = [{aspect: aspect_text(tag, aspect) or NONE for aspect in Aspect} for tag in item.tags]
        self.signals, self._name, self._doubt, self.problem = (
            QListWidget(),
            label(bold=True),
            Banner(),
            Banner(),
        )
        self._list_signals(item)
        self.fields, form = {}, Form()
        for aspect in Aspect:
            self.fields[aspect] = form.add(self._field(aspect), aspect.capitalize(), ASPECT_TIPS[aspect])
        self._add_buttons(item)
        for part in (self.signals, self._name, self._doubt, form, self.problem, self.buttons):
            self.box.addWidget(part)
        self.signals.setVisible(len(item.tags) > 1)
        self.signals.currentRowChanged.connect(self._show)
        self.signals.setCurrentRow(next((row for row, tag in enumerate(item.tags) if tag.guessed), 0))

    def _list_signals(self, item: Item) -> None:
        for row, tag in enumerate(item.tags):
            remarks = [
                signal_text(tag),
                "set by the operator" * (row == 0 and bool(item.setting)),
                "guessed" * bool(tag.guessed),
            ]
            self.signals.addItem(f"{tag.title}  ({', '.join(filter(None, remarks))})")
        self.signals.setAccessibleName("Signals")
        rows = min(len(item.tags), _MOST_ROWS)
        self.signals.setFixedHeight(rows * self.signals.sizeHintForRow(0) + 2 * self.signals.frameWidth() + 2)
        self.signals.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _field(self, aspect: Aspect) -> QComboBox:
        field = QComboBox(editable=is_open(aspect), insertPolicy=QComboBox.InsertPolicy.NoInsert)
        if completer := field.completer():
            # Completing within the field would turn 'SOFA' into 'SOFA 1' unasked.
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        field.addItems(aspect_choices(aspect, self._among))
        field.currentTextChanged.connect(
            lambda text: self._texts[self.signals.currentRow()].update({aspect: text})
        )
        return field

    def _add_buttons(self, item: Item) -> None:
        self.buttons.accepted.connect(lambda: self._finish(confirming=False))
        if any(tag.guessed for tag in item.tags):
            tip = "Take all that was only guessed about this item as right, with your changes."
            confirm = button("Confirm", tip, lambda: self._finish(confirming=True))
            self.buttons.addButton(confirm, _Buttons.ButtonRole.ApplyRole)
        if item.slot:
            other = button("Pick another tag…", f"Say that another tag is the {item.title}.", self._pass_on)
            self.buttons.addButton(other, _Buttons.ButtonRole.ResetRole)

    def _show(self, row: int) -> None:
        tag = self._tags[row]
        self._name.setText(with_unit(tag_label(tag), tag.unit))
        guessed = f"Only guessed: {listed(tag.guessed)}. Correct or confirm." if tag.guessed else ""
        self._doubt.tell([self._question, guessed])
        for aspect, field in self.fields.items():
            text = self._texts[row][aspect]
            field.setCurrentIndex(field.findText(text))
            field.setCurrentText(text)

    def _pass_on(self) -> None:
        self.reject()
        self.other_tag_wanted.emit()

    def _finish(self, confirming: bool) -> None:
        try:
            tags = [self._as_typed(tag, texts) for tag, texts in zip(self._tags, self._texts, strict=True)]
        except InputError as error:
            self.problem.tell(str(error), Tone.BAD)
            return
        self.accept()
        self.corrected.emit([confirmed(tag) if confirming else tag for tag in tags])

    def _as_typed(self, tag: Tag, texts: dict[Aspect, str]) -> Tag:
        for aspect, text in texts.items():
            if text != (aspect_text(tag, aspect) or NONE):
                tag = tag.stating(aspect, **typed_values(aspect, text.strip(), self._among))
        return tag


class PickDialog(_Dialog):
    """`picked` carries the name of the tag. The likeliest tags come first."""

    picked = Signal(str)

    def __init__(self, parent: QWidget, slot: Slot, tags: Sequence[Tag]) -> None:
        what = f"{slot.title} {slot.side}".strip()
        super().__init__(parent, f"Pick the {what}")
        self._tags = {tag.name: tag for tag in tags}
        self._names: list[str] = []
        self.search, self.list = TagSearch(self._fill), QListWidget()
        self.list.setAccessibleName("Tags")
        self.list.itemDoubleClicked.connect(self._finish)
        self.list.currentRowChanged.connect(self._allow)
        self.buttons.accepted.connect(self._finish)
        question = label(f"Which tag is the {what}? It is needed for {slot.needed_for}.")
        remedy = label("If it is not here, export it with the other tags.")
        for part in (question, self.search, self.list, remedy, self.buttons):
            self.box.addWidget(part)
        self._fill()

    def _fill(self) -> None:
        self._names = self.search.among(list(self._tags.values()))
        self.list.clear()
        for tag in map(self._tags.__getitem__, self._names):
            now = [tag.unit, *(aspect_text(tag, aspect) for aspect in (Aspect.QUANTITY, Aspect.PLACE))]
            self.list.addItem(with_unit(tag_label(tag), ", ".join(filter(None, now))))
        self.list.setCurrentRow(0 if len(self._names) == 1 else -1)
        self._allow()

    def _allow(self) -> None:
        self.buttons.button(_Buttons.StandardButton.Ok).setEnabled(self.list.currentRow() >= 0)

    def _finish(self) -> None:
        self.accept()
        self.picked.emit(self._names[self.list.currentRow()])
