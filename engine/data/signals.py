"""One model's share of the prepared data: the arrays that every model kind is trained and run on."""

from dataclasses import dataclass, replace
from typing import Self

from engine.core.arrays import BoolArray, FloatArray, TimeArray
from engine.plant.tag import Tag


@dataclass(frozen=True, eq=False)
class Signals:
    """Inputs (rows × tags) and one target in time order and plant units, NaN where missing or excluded.

    Nothing is scaled or delayed yet. A row follows the one before it by one step, unless `restarts` marks it
    as the first after a gap or of a file. `step_s` is None where neither a clock nor a row interval is
    known, and times are then stated in rows.
    """

    input_tags: tuple[Tag, ...]
    target_tag: Tag
    inputs: FloatArray
    target: FloatArray
    restarts: BoolArray
    step_s: float | None = None
    time: TimeArray | None = None

    def __len__(self) -> int:
        return len(self.target)

    def between(self, start: int, stop: int) -> Self:
        """The rows from `start` up to `stop`, as a recording of their own."""
        restarts = self.restarts[start:stop].copy()
        restarts[:1] = True
        return replace(
            self,
            inputs=self.inputs[start:stop],
            target=self.target[start:stop],
            restarts=restarts,
            time=None if self.time is None else self.time[start:stop],
        )


@dataclass(frozen=True)
class Periods:
    """Where the validation and the test period begin among prepared rows. Training comes first."""

    validation_start: int
    test_start: int
