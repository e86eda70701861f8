"""Plant data as it was read. It is never changed afterwards."""

from dataclasses import dataclass

from engine.core.arrays import FloatArray, TimeArray


@dataclass(frozen=True, eq=False)
class Column:
    """One tag's values, NaN where missing, with what the file said about the tag."""

    name: str
    values: FloatArray
    unit: str = ""
    description: str = ""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in time order.

    `time` is the plant's wall clock, or None where the files had none. `breaks` are the rows that begin a
    separate recording, which no lag may reach across.
    """

    columns: tuple[Column, ...]
    time: TimeArray | None = None
    breaks: tuple[int, ...] = ()
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.columns[0].values)
