"""A column of dates or times, read without yet choosing between day first and month first."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import compress

import numpy as np
import pandas as pd

from engine.data.reading.blocks import Cells
from engine.data.reading.cells import text_of
from engine.data.reading.columns import Codes, RawColumn, Vocabulary, no_codes
from engine.data.reading.dates import parse_stamp
from engine.data.reading.header import Heading

EXCEL_EPOCH = datetime(1899, 12, 30)
EXCEL_DAYS = (32_874, 55_000)
"""Excel's numbers for the years 1990 to 2050."""

NO_OFFSET = 10_000

# A cell is parsed to four integers: its day's code, its time of day, its offset and its word's code.
_DAY, _MS = 0, 1

_cached_stamp = lru_cache(maxsize=100_000)(parse_stamp)


@dataclass(frozen=True, eq=False)
class StampColumn:
    """Each row's place in `days` and its milliseconds since midnight, both -1 where it has none.

    `rest` holds the cells that are neither a date nor a time.
    """

    rest: RawColumn
    days: tuple[str, ...]
    day_codes: Codes
    ms: Codes
    utc_offset_min: Codes


class StampReader:
    """Collects a column block by block."""

    def __init__(self) -> None:
        self._days = Vocabulary()
        self._words = Vocabulary()
        self._blocks: list[Codes] = []

    def add(self, cells: Cells) -> None:
        """A year has few dates and few times of day, so each is cut out and parsed once."""
        texts = cells.tolist()
        if pd.api.types.infer_dtype(cells, skipna=False) != "string":
            texts = [cell if isinstance(cell, str) else _from_number(cell) for cell in texts]
        cuts = [text.find(":") - 2 for text in texts]
        parts = self._parse([text[cut:] for text, cut in zip(texts, cuts, strict=True)], whole=False)
        dates = self._parse([text[:cut] for text, cut in zip(texts, cuts, strict=True)], whole=False)
        joined = (dates[:, _DAY] >= 0) & (dates[:, _MS] < 0) & (parts[:, _DAY] < 0) & (parts[:, _MS] >= 0)
        parts[:, _DAY] = dates[:, _DAY]
        others = np.flatnonzero(~joined)
        parts[others] = self._parse([texts[row] for row in others], whole=True)
        self._blocks.append(parts)

    def finish(self, index: int, heading: Heading) -> StampColumn:
        day_codes, ms, offsets, codes = (
            np.concatenate([block[:, part] for block in self._blocks]) for part in range(4)
        )
        self._blocks = []
        words = self._words.words()
        no_values = np.broadcast_to(np.nan, len(ms))
        rest = RawColumn(index, heading, no_values, codes if words else no_codes(len(ms)), words)
        # A piece of a cell may have passed for a date that no row has.
        used = np.bincount(day_codes + 1, minlength=len(self._days.codes) + 1)[1:] > 0
        renumbered = np.append(np.cumsum(used) - 1, -1).astype(np.int32)
        return StampColumn(
            rest, tuple(compress(self._days.words(), used)), renumbered[day_codes], ms, offsets
        )

    def _parse(self, texts: list[str], whole: bool) -> Codes:
        places, distinct = pd.factorize(np.fromiter(texts, object, len(texts)))
        parsed = np.array([self._parts(text, whole) for text in distinct], np.int32).reshape(-1, 4)
        return parsed.take(places, axis=0)

    def _parts(self, text: str, whole: bool) -> tuple[int, int, int, int]:
        stamp = _cached_stamp(text_of(text) if whole else text)
        if stamp is None:
            return -1, -1, NO_OFFSET, self._words.code(text_of(text)) if whole else -1
        offset = NO_OFFSET if stamp.utc_offset_min is None else stamp.utc_offset_min
        return self._days.code(stamp.day), -1 if stamp.ms is None else stamp.ms, offset, -1


def _from_number(number: float) -> str:
    """A blank cell, or one that has lost its date format."""
    if EXCEL_DAYS[0] <= number <= EXCEL_DAYS[1]:
        return str(EXCEL_EPOCH + timedelta(seconds=round(number * 86_400)))
    return "" if math.isnan(number) else text_of(number)
