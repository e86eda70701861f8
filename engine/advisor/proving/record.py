"""The project's data followed by the latest export, so that a change can lie between the two."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.case import Case
from engine.advisor.recording import record
from engine.advisor.settings import Period
from engine.core.arrays import FloatArray
from engine.data.dataset import Dataset
from engine.data.timeline import has_time_axis, positions_of


@dataclass(frozen=True, eq=False)
class Record:
    """`spacing` is how far a row's position is from the next one's."""

    positions: FloatArray
    time_axis: bool
    spacing: float
    inputs: FloatArray
    measured: FloatArray
    expected: FloatArray

    @property
    def last_periods(self) -> tuple[Period, Period]:
        """The last two fifths of the rows, as a place from which to drag the periods before and after."""
        first, border, last = np.quantile(self.positions, [0.6, 0.8, 1], method="lower").tolist()
        return Period(first, border - self.spacing), Period(border, last)


def whole_record(case: Case) -> Record:
    """Without clocks, nothing says how the two lie to each other, and the watched data stands alone."""
    model = case.unit.nox
    parts = [record(model, case.dataset)]
    if (period := _earlier_period(case.history, case.dataset)) is not None:
        parts.insert(0, record(model, case.history, period))
    positions = np.concatenate([part.positions for part in parts])
    return Record(
        positions,
        parts[-1].time_axis,
        max(float(np.median(np.diff(positions))), 1e-3) if len(positions) > 1 else 1.0,
        case.unit.completed(np.vstack([part.signals.inputs for part in parts])),
        np.concatenate([part.signals.target for part in parts]),
        np.concatenate([part.expected for part in parts]),
    )


def _earlier_period(history: Dataset, watched: Dataset) -> Period | None:
    if not (has_time_axis(history) and has_time_axis(watched)):
        return None
    first, end = positions_of(history)[0], positions_of(watched)[0] - 1e-3
    return Period(first, end) if first <= end else None
