"""Each input's delays: those that a model uses, and those that the user sets by hand."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.models.lags import delays_text
from engine.networks.settings import NetworkSettings
from engine.networks.wiring import dead_times
from engine.plant.tag import Tag
from engine.plant.timeline import rows_text
from engine.study.trained import TrainedModel
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.controls import label
from gui.widgets.table import Table

_HEADERS = ("Input", "Description", "Set by hand (rows)", "Used by the model (rows)", "Which is")
_HINT = (
    "A delay is how many rows pass before a change of an input shows in the output. Delays are found "
    "automatically, and stay at 0 where an effect is too weak to time. To set an input's delays yourself, "
    "type them in its row, such as 0, 2, 5, and train again."
)


class DelaysPage(QWidget):
    """`typed` carries the text that was entered for each tag, by name."""

    typed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._tags: Sequence[Tag] = ()
        self.table = Table()
        self.table.entered.connect(self._enter)
        layout = QVBoxLayout(self)
        layout.addWidget(label(_HINT))
        layout.addWidget(self.table, 1)

    def show_delays(self, tags: Sequence[Tag], settings: NetworkSettings, model: TrainedModel | None) -> None:
        self._tags = tags
        lags = dead_times(model.assessed.members[0]) if model else ()
        names = [tag.name for tag in model.input_tags] if model else []
        step_s = model.step_s if model else None
        rows: list[list[Cell | str]] = []
        for tag in tags:
            by_hand = ", ".join(map(str, settings.delays.get(tag.name, ())))
            entry = Cell(by_hand, by_hand or "Automatic", tone=None if by_hand else Tone.MUTED, editable=True)
            used = [lag for lag in lags if names[lag.input] == tag.name]
            times = delays_text(used, lambda delay: rows_text(delay, step_s) if delay else "at once")
            rows.append(
                [tag.name, tag.description, entry, delays_text(used) or ("Not used" if model else ""), times]
            )
        self.table.fill(_HEADERS, rows)
        self.table.setColumnHidden(1, not any(tag.description for tag in tags))
        self.table.setColumnHidden(4, step_s is None)

    def _enter(self, entries: list[Entry]) -> None:
        self.typed.emit({self._tags[entry.row].name: entry.text for entry in entries})
