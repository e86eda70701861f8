"""A trial import for the window: the file's first rows, the guesses, and the result or what prevents one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.reading.account import Account
from engine.data.reading.cells import text_of
from engine.data.reading.options import ImportOptions
from engine.data.reading.summary import Import


@dataclass(frozen=True)
class Preview:
    """`rows` and `found` are those of `file`: the first file, or the one that has the `problem`."""

    file: str = ""
    sheets: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()
    found: ImportOptions = field(default_factory=ImportOptions)
    imported: Import | None = None
    problem: InputError | None = None


def preview_files(paths: Sequence[Path], options: ImportOptions, progress: Progress) -> Preview:
    """Read the files in full, since their last row can settle what the first leave open."""
    # This runs in a worker. The window imports this module, and must not wait for pandas.
    from engine.data.reading.files import read_with_accounts

    accounts = [Account(path.name) for path in paths]
    imported, problem = None, None
    try:
        imported = read_with_accounts(paths, accounts, options, progress)
    except InputError as error:
        problem = error
    shown = next((account for account in accounts if account.problem is problem), accounts[0])
    rows = tuple(tuple(map(text_of, row)) for row in shown.head)
    return Preview(shown.file, shown.sheets, rows, shown.found, imported, problem)
