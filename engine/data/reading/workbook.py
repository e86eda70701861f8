"""The sheets of a workbook as rows of cells."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.core.errors import InputError
from engine.core.files import MAX_UNPACKED_BYTES
from engine.data.reading.limits import MAX_CELLS, check_size
from engine.data.reading.numbers import Cell
from engine.data.reading.percents import as_percent, percent_columns
from engine.data.reading.words import column_number

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


@dataclass(frozen=True, eq=False)
class SheetGrid:
    """A sheet, which is loaded when it is first looked at. `source` names it in messages."""

    source: str
    name: str
    hidden: bool
    path: Path
    book: CalamineWorkbook

    @cached_property
    def _sheet(self) -> CalamineSheet:
        with _explained(self.source):
            return self.book.get_sheet_by_name(self.name)

    @cached_property
    def _percents(self) -> list[list[int]]:
        with _explained(self.source):
            return percent_columns(self.path, self.name)

    @property
    def height(self) -> int:
        return self._sheet.end[0] + 1 if self._sheet.end else 0

    @property
    def width(self) -> int:
        return self._sheet.end[1] + 1 if self._sheet.end else 0

    def rows(self) -> Iterator[list[Cell]]:
        """From cell A1 on, with dates and times as ISO text, and percentages as they are shown."""
        if self._sheet.start is None:
            return
        percents = self._percents or [[]]
        for index, row in enumerate(self._sheet.iter_rows()):
            # Calamine leaves out the empty columns on the left.
            margin: list[Cell] = [""] * (self.width - len(row))
            cells = margin + [cell if isinstance(cell, (float, str)) else _as_cell(cell) for cell in row]
            for column in percents[min(index, len(percents) - 1)]:
                if column < len(cells) and isinstance(share := cells[column], float):
                    cells[column] = as_percent(share)
            yield cells


def open_workbook(path: Path) -> list[SheetGrid]:
    source = f"'{path.name}'"
    with _explained(source):
        if zipfile.is_zipfile(path):
            _refuse_oversized(path, source)
        # From a stream, so that the contents decide the format, and Windows does not keep the file locked.
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    return [
        SheetGrid(
            f"sheet '{sheet.name}' of {source}",
            sheet.name,
            sheet.visible != SheetVisibleEnum.Visible,
            path,
            book,
        )
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _as_cell(value: int | date | time | timedelta) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int):
        return float(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, time):
        return _on_the_second(datetime.combine(date.min, value)).time().isoformat()
    return str(_on_the_second(value) if isinstance(value, datetime) else value)


def _on_the_second(moment: datetime) -> datetime:
    """Excel keeps times as fractions of a day, so a column that was filled down drifts to 07:59:59.997."""
    nudged = moment + timedelta(milliseconds=5)
    return nudged.replace(microsecond=0) if nudged.microsecond < 10_000 else moment


def _refuse_oversized(path: Path, source: str) -> None:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{source} unpacks to more than the limit of 2 GB. Export fewer rows or columns."
            )
        if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
            raise InputError(
                f"{source} is an archive or a document, not a workbook. Unpack it, or export CSV."
            )
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                _check_extent(archive, member, source)


def _check_extent(archive: zipfile.ZipFile, sheet: zipfile.ZipInfo, source: str) -> None:
    """Calamine allocates a sheet's whole rectangle, so one stray cell far out would exhaust the memory."""
    rows = columns = 0
    with archive.open(sheet) as file:
        block = file.read(1 << 20)
        stated = _DIMENSION.search(block)
        if stated and column_number(stated[1].decode()) * int(stated[2]) <= MAX_CELLS:
            return
        # The stated extent includes cells that are merely formatted.
        while block:
            if cells := _FILLED_CELL.findall(block):
                rows = max(rows, int(cells[-1][1]))
                columns = max(
                    columns, *(column_number(name.decode()) for name in {cell[0] for cell in cells})
                )
                check_size(source, rows, columns)
            block = file.read(1 << 20)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except PasswordError as error:
        raise InputError(f"{source} is protected by a password. Save a copy without one.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{source} is cut off or damaged, or is not a workbook. Export it again.") from error
