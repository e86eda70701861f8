"""Reading historian exports into one data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.data.reading.account import Account
from engine.data.reading.body import read_body
from engine.data.reading.grids import Grid, explained, open_grids
from engine.data.reading.header import read_header
from engine.data.reading.joining import join_files
from engine.data.reading.layouts import arrange
from engine.data.reading.limits import check_size
from engine.data.reading.options import ALL_SHEETS, Ambiguous, ImportOptions
from engine.data.reading.ordering import Recording
from engine.data.reading.sheets import choose_grids
from engine.data.reading.structure import find_structure, first_rows
from engine.data.reading.summary import Import, ImportSummary, Missing
from engine.data.reading.text import TextGrid

_NO_OPTIONS = ImportOptions()


def read_files(
    paths: Sequence[Path], options: ImportOptions = _NO_OPTIONS, progress: Progress = silent
) -> Import:
    """Read files of one plant. Raises `InputError`, or `Ambiguous` where the user has to choose."""
    return read_with_accounts(paths, [Account(path.name) for path in paths], options, progress)


def read_with_accounts(
    paths: Sequence[Path], accounts: Sequence[Account], options: ImportOptions, progress: Progress
) -> Import:
    """`read_files`, leaving in `accounts` what was found in each file, even after an error."""
    if not paths:
        raise InputError("Choose a file to import.")
    learnt = replace(
        options,
        usual_date_order=options.date_order or options.usual_date_order,
        usual_decimal=options.decimal or options.usual_decimal,
    )
    recordings: dict[int, list[tuple[str, Recording]]] = {}
    # A file that is ambiguous gets a second try, with what the other files showed.
    for last_try in (False, True):
        for place, (path, account) in enumerate(zip(paths, accounts, strict=True)):
            if place in recordings:
                continue
            part = portion(progress, len(recordings) / len(paths), (len(recordings) + 1) / len(paths))
            try:
                recordings[place] = _read_file(path, learnt, account, part)
            except Ambiguous:
                if last_try or len(paths) == 1:
                    raise
                continue
            learnt = replace(
                learnt,
                usual_date_order=account.found.usual_date_order or learnt.usual_date_order,
                usual_decimal=account.found.usual_decimal or learnt.usual_decimal,
            )
            held = [recording for file in recordings.values() for _, recording in file]
            check_size("The files together", sum(map(len, held)), min(len(r.columns) for r in held))
    joint = Account("")
    dataset = join_files(
        [item for place in sorted(recordings) for item in recordings[place]], options, joint, progress
    )
    return Import(dataset, learnt, _summary([*accounts, joint]))


def _read_file(
    path: Path, options: ImportOptions, account: Account, progress: Progress
) -> list[tuple[str, Recording]]:
    account.reset(f"'{path.name}'")
    progress(Update(f"Opening {path.name}", 0))
    try:
        with explained(path):
            grids = choose_grids(open_grids(path, options), options, account)
            return [
                (
                    grid.source,
                    _read_grid(
                        grid, options, account, portion(progress, n / len(grids), (n + 1) / len(grids))
                    ),
                )
                for n, grid in enumerate(grids)
            ]
    except InputError as error:
        account.problem = error
        raise


def _read_grid(grid: Grid, options: ImportOptions, account: Account, progress: Progress) -> Recording:
    account.source = grid.source
    if isinstance(grid, TextGrid):
        account.found = replace(account.found, encoding=grid.encoding, separator=grid.dialect.separator)
    else:
        account.found = replace(account.found, sheet=ALL_SHEETS if options.sheet == ALL_SHEETS else grid.name)
    progress(Update(f"Looking at {account.file}", 0))
    account.head = first_rows(grid, options)
    check_size(grid.source, grid.height, max(map(len, account.head), default=0))
    structure = find_structure(grid.source, account.head, options)
    account.found = replace(account.found, first_data_row=structure.start + 1)
    headings = read_header(structure, options, account)
    body = read_body(grid, structure, headings, options, account, portion(progress, 0, 0.9))
    return arrange(body, options, account, progress)


def _summary(accounts: Sequence[Account]) -> ImportSummary:
    missing: Counter[tuple[str, str]] = Counter()
    for entry in (entry for account in accounts for entry in account.missing):
        missing[entry.tag, entry.reason] += entry.count
    return ImportSummary(
        tuple(account.file for account in accounts if account.file),
        tuple(note for account in accounts for note in account.notes),
        tuple(Missing(tag, reason, count) for (tag, reason), count in missing.items()),
    )
