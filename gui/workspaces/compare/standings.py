"""The table of models and baselines."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import QSignalBlocker, Signal

from engine.study.comparison import Standing, dates_of
from gui.widgets.assessment import aligned, error_cells, error_headers
from gui.widgets.cells import Cell, Entry
from gui.widgets.colours import Tone
from gui.widgets.table import Table

_MOST_ROWS_SHOWN = 8  # Six models and two baselines. More scroll, to leave room for the plots.
_VALIDATION_TIP = "Running free on the validation period alone, by a fit that had not seen it."
_FOLDS_TIP = (
    "Running free on each fifth of the rows before the test period, by a fit that had not seen it. Choose by "
    "this figure, so that the test period stays an honest check. It flatters a grey box a little, whose form "
    "was chosen on four of the five."
)


class StandingsTable(Table):
    """Its signals carry the names of models; `renamed` the old and the new."""

    viewed = Signal(str)
    renamed = Signal(str, str)

    def __init__(self) -> None:
        super().__init__(whole_rows=True)
        self.setSelectionMode(Table.SelectionMode.SingleSelection)
        self.horizontalHeader().setStretchLastSection(True)
        self._names: list[str] = []
        self._height = 0
        self.horizontalScrollBar().rangeChanged.connect(self._fit_height)
        self.picked.connect(self._view)
        self.entered.connect(self._rename)

    def show_standings(
        self, standings: Sequence[Standing], unit: str, chosen: str, viewed: str, stale: Collection[str]
    ) -> None:
        self._names = [standing.name for standing in standings if standing.model]
        headers = [
            "Model",
            "State",
            *error_headers(unit),
            "5-fold MAE",
            "Validation MAE",
            "In interval",
            "Size",
            "Time (s)",
            "Data",
        ]
        scale = min(standing.errors.rmse for standing in standings)
        with QSignalBlocker(self):
            self.fill(headers, [_cells(standing, scale, chosen, stale) for standing in standings])
            if viewed in self._names and self.selected_rows() != [self._names.index(viewed)]:
                self.selectRow(self._names.index(viewed))
        rows = min(len(standings), _MOST_ROWS_SHOWN) * self.verticalHeader().defaultSectionSize()
        self._height = rows + self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth()
        self._fit_height()

    def edit_name(self, name: str) -> None:
        if name in self._names:
            self.edit(self.cells.index(self._names.index(name), 0))

    def _fit_height(self) -> None:
        bar = self.horizontalScrollBar()
        self.setFixedHeight(self._height + (bar.sizeHint().height() if bar.maximum() else 0))

    def _view(self, row: int) -> None:
        if row < len(self._names):
            self.viewed.emit(self._names[row])

    def _rename(self, entries: list[Entry]) -> None:
        self.renamed.emit(self._names[entries[0].row], entries[0].text)


def _cells(standing: Standing, scale: float, chosen: str, stale: Collection[str]) -> list[Cell]:
    model = standing.model
    if model is None:
        name, state = Cell(standing.name, tone=Tone.MUTED), Cell("Baseline", tone=Tone.MUTED)
        return [name, state, *error_cells(standing.errors, scale, Tone.MUTED), *[Cell()] * 6]
    states = {
        "Chosen": model.name == chosen,
        "Out of date": model.name in stale,
        "Other test rows": not standing.comparable,
        "Of no use": model.of_no_use,
        "Unstable": bool(model.instability),
    }
    words = [word for word, holds in states.items() if holds]
    tone = None if not words else Tone.GOOD if words == ["Chosen"] else Tone.WARNING
    held = model.assessment.coverage
    return [
        Cell(
            model.name,
            bold=states["Chosen"],
            editable=True,
            tooltip="\n".join([model.kind_label, *model.notes]),
        ),
        Cell(", ".join(words).capitalize(), tone=tone),
        *error_cells(standing.errors, scale),
        aligned(standing.folds_mae, scale, _FOLDS_TIP),
        aligned(standing.validation_mae, scale, _VALIDATION_TIP),
        Cell(held, f"{held:.0%}", tooltip="The test rows inside the free run's 90% interval."),
        Cell(model.delivered.parameter_count, tooltip="The number of fitted coefficients."),
        Cell(model.training_s, f"{model.training_s:.1f}", tooltip="How long training took."),
        Cell(dates_of(model), tooltip="The data that it was trained and tested on."),
    ]
