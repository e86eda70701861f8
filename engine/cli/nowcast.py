"""The arguments of `nowcast`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine import api
from engine.api.result import Result
from engine.cli import console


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
    console.add_unit_arguments(parser)
    console.add_json_argument(parser)
    console.add_import_arguments(parser)
    parser.set_defaults(run=_nowcast)


def _nowcast(args: Namespace) -> None:
    with console.progress_bar() as progress:
        table = api.nowcast(**console.keywords(args, "tables"), tables=args.tables or None, progress=progress)
    saved = (f"Saved in '{path}'." for path in (args.out, *args.export) if path)
    keys = {key: table.attrs[key] for key in ("analysers", "warnings")}
    console.print_result(args, Result(keys, [table.attrs["summary"], *keys["warnings"], *saved]))
