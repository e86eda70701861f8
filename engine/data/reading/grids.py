"""Opening a file by what it holds, whatever its name says."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.dataset import name_key
from engine.data.reading.limits import MAX_CELLS
from engine.data.reading.options import ALL_SHEETS, ImportOptions
from engine.data.reading.text import TextGrid, open_text
from engine.data.reading.workbook import SheetGrid, open_workbook

Grid = TextGrid | SheetGrid

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_grids(path: Path, options: ImportOptions, most_cells: int = MAX_CELLS) -> Sequence[Grid]:
    """The one grid of a text file, or the sheets of a workbook."""
    if path.is_dir():
        raise InputError(f"'{path}' is a folder. Choose the files in it.")
    if path.exists() and not path.is_file():
        raise InputError(f"'{path}' is not an ordinary file. Save the data to a file first.")
    with path.open("rb") as file:
        signature = file.read(4)
    if not signature:
        raise InputError(f"'{path.name}' is empty. Export it again.")
    return (
        open_workbook(path) if signature in _WORKBOOK_SIGNATURES else [open_text(path, options, most_cells)]
    )


def candidates(grids: Sequence[Grid], sheet: str | None) -> Sequence[Grid]:
    """The sheet that the user named or numbered, or else all that are visible."""
    sheets = [grid for grid in grids if isinstance(grid, SheetGrid)]
    if not sheets or sheet in (None, ALL_SHEETS):
        return [grid for grid in sheets if not grid.hidden] or grids
    named = [grid for grid in sheets if name_key(grid.name) == name_key(str(sheet))]
    numbered = [grid for number, grid in enumerate(sheets, 1) if str(number) == sheet]
    if not named and not numbered:
        names = quoted((grid.name for grid in sheets), most=12)
        raise InputError(f"The workbook has no sheet '{sheet}', only {names}. Choose another (--sheet).")
    return (named or numbered)[:1]


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Put the system's reasons for not reading a file into the user's words."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"'{path}' does not exist. Check the name and the folder.") from error
    except PermissionError as error:
        raise InputError(f"'{path}' is locked by another program, or you may not read it.") from error
    except OSError as error:
        raise InputError(f"'{path}' could not be read: {error.strerror or error}.") from error
