"""The stored scale beside that of the present rows, and whose rank rescaling would change."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.audit.audit import Audit
from engine.audit.index import Indicator, Kind
from engine.audit.scoring.rescaling import Rescaling
from engine.audit.scoring.scale import Span, spans_of
from engine.core.text import with_unit
from gui.widgets.cells import Cell
from gui.widgets.colours import Tone
from gui.widgets.controls import label, split
from gui.widgets.table import Table


class ScalePage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.spans, self.moves = Table(), Table()
        layout = QVBoxLayout(self)
        layout.addWidget(
            label(
                "Without reference values, an indicator is scaled by its lowest and highest value. These are "
                "stored when the plants are first scored, so that a later row moves nobody else's score."
            )
        )
        layout.addWidget(split((self.spans, 1), (self.moves, 1), vertical=True), 1)

    def display(self, audit: Audit, change: Rescaling | None) -> None:
        stored = audit.scale.spans if audit.scale else {}
        own = spans_of(audit.index.indicators, audit.values)
        rows = [_line(item, stored.get(item.key), own.get(item.key)) for item in audit.index.indicators]
        self.spans.fill(("Indicator", "Kind", "Scale in use", "Present rows"), rows)
        self.moves.setVisible(change is not None and bool(change.moved))
        if change is not None:
            kept, fresh = change.kept, change.fresh
            moves: list[list[Cell]] = [
                [
                    Cell(kept.rows[row].label),
                    *(Cell(scores.rank[row]) for scores in (kept, fresh)),
                    *(Cell(scores.score[row], f"{scores.score[row]:.4f}") for scores in (kept, fresh)),
                ]
                for row in change.moved
            ]
            self.moves.fill(
                ("Rank would change", "Rank now", "If rescaled", "Score now", "If rescaled"), moves
            )


def _line(indicator: Indicator, stored: Span | None, own: Span | None) -> list[Cell | str]:
    if indicator.kind is Kind.QUALITATIVE:
        in_use = "Marks from 0 to 1"
    elif indicator.best is not None:
        in_use = f"Reference values: worst {indicator.worst:g}, best {indicator.best:g}"
    else:
        in_use = _text(stored) or "Not stored yet"
    present = Cell(_text(own), tone=Tone.WARNING if stored and own and own != stored else None)
    return [with_unit(indicator.name, indicator.unit), indicator.kind.label, in_use, present]


def _text(span: Span | None) -> str:
    return f"{span.low:g} to {span.high:g}" if span else ""
