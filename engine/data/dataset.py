"""Plant data as it was read. It is never changed afterwards."""

from dataclasses import dataclass
from unicodedata import normalize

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

    `time` is the plant's wall clock, or None where the files had none. A stamp may repeat, and the clock
    steps back in the repeated autumn hour and between files that were appended. `interval_s` is the time
    between rows without a clock, where it is known. `breaks` are the rows that begin a separate recording,
    which no lag may reach across.
    """

    columns: tuple[Column, ...]
    time: TimeArray | None = None
    breaks: tuple[int, ...] = ()
    simulated: bool = False
    interval_s: float | None = None

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def find(self, name: str) -> Column | None:
        """The tag that a user means: in any case and spacing, alone or with its unit as in 'NOx (ppm)'."""
        exact = (column for column in self.columns if column.name == name)
        wanted = name_key(name)
        alike = (
            column
            for column in self.columns
            if wanted in (name_key(column.name), name_key(f"{column.name}({column.unit})"))
        )
        return next(exact, None) or next(alike, None)


def name_key(name: str) -> str:
    """What is left of a name or unit without the differences that typing it again brings."""
    return "".join(normalize("NFKC", name).casefold().split()).replace("[", "(").replace("]", ")")
