"""Show what is in export files, and how they were read.

Several files are recordings of one plant, matched by tag name.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

import numpy as np

from engine.cli.console import add_json_argument, print_result, progress_bar
from engine.cli.importing import add_import_arguments, import_options
from engine.cli.outputs import check_output
from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.reading.files import read_files
from engine.data.reading.summary import Import, describe
from engine.data.reading.table_kinds import known_table
from engine.data.reading.writing import iso_times, write_csv


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="CSV, text or Excel files")
    parser.add_argument(
        "--out", metavar="CLEAN.csv", type=Path, help="write the data as read, before any cleaning"
    )
    add_json_argument(parser)
    add_import_arguments(parser)


def run(args: Namespace) -> None:
    if args.out:
        check_output(args.out, args.files)
    try:
        with progress_bar() as progress:
            imported = read_files(args.files, import_options(args), progress)
            if args.out:
                write_csv(imported.dataset, args.out, progress)
    except InputError:
        if args.out or len(args.files) > 1 or not _print_table(args):
            raise
    else:
        _print_data(args, imported)


def _print_data(args: Namespace, imported: Import) -> None:
    dataset, summary = imported.dataset, imported.summary
    tags, lines = [], []
    for column in dataset.columns:
        missing = int(np.isnan(column.values).sum())
        reasons = {entry.reason: entry.count for entry in summary.missing if entry.tag == column.name}
        valid = len(dataset) - missing
        about = {"name": column.name, "unit": column.unit, "description": column.description}
        tags.append({**about, "valid": valid, "missing": missing, "missing_by_reason": reasons})
        lines.append(f"{valid:>11,} {missing:>11,}  {column.unit:<10} {column.name}")
    start, end = (None, None) if dataset.time is None else iso_times(dataset.time[[0, -1]]).tolist()
    result = {
        "rows": len(dataset),
        "tags": tags,
        "start": start,
        "end": end,
        "interval_s": dataset.interval_s,
        "notes": [asdict(note) for note in summary.notes],
        "warnings": summary.warnings(),
    }
    heading = f"{'Valid':>11} {'Missing':>11}  {'Unit':<10} Tag"
    account = ["", *summary.lines()] if summary.lines() else []
    print_result(args, result, [describe(dataset), "", heading, *lines, *account])


def _print_table(args: Namespace) -> bool:
    """Describe a file that holds no plant data but is one of Fluewise's other inputs."""
    known = known_table(args.files[0], import_options(args))
    if known is None:
        return False
    kind, table = known
    result = {"rows": len(table.rows), "tags": [], "table": kind, "columns": table.header}
    columns = f" under {quoted(table.header, most=10)}" if any(table.header) else ""
    print_result(
        args, result, [f"This is {kind}, not plant data: {counted(len(table.rows), 'row')}{columns}."]
    )
    return True
