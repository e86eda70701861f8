"""The arguments of `nowcast`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine import api
from engine.cli.console import add_import_arguments, add_unit_arguments, keywords, progress_bar


def add_nowcast(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("tables", nargs="*", type=Path, metavar="FILE", help="exports of the same plant")
    parser.add_argument("--out", type=Path, metavar="CSV", help="write the nowcast on each row of the files")
    parser.add_argument(
        "--export",
        action="append",
        default=[],
        type=Path,
        metavar="PY|XLSX",
        help="write it as a Python file, or as a sheet of blocks for the control system; may be repeated",
    )
    add_unit_arguments(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=_nowcast)


def _nowcast(args: Namespace) -> None:
    with progress_bar() as progress:
        table = api.nowcast(**keywords(args, "tables"), tables=args.tables or None, progress=progress)
    saved = (f"Saved in '{path}'." for path in (args.out, *args.export) if path)
    print(table.attrs["summary"], *table.attrs["warnings"], *saved, sep="\n")
