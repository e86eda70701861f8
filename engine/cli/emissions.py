"""The arguments of `emissions`, `permit`, `update` and `remove`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from engine import api
from engine.cli.console import (
    add_import_arguments,
    add_json_argument,
    add_unit_arguments,
    keywords,
    print_result,
    run_and_print,
    run_and_save,
    typed_number,
)
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.update.actions import pending

_EXAMPLES = "or the example us, eu or china"


def add_emissions(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", nargs="+", type=Path, metavar="FILE", help="exports, or one project in their place")
    add("--tag", help="the pollutant; without it, every unit's NOx")
    add_unit_arguments(parser)
    _add_permit(parser)
    add(
        "--min-load",
        type=typed_number,
        metavar="VALUE",
        help="time at a lower load is excluded from the limits",
    )
    add("--startup", type=typed_number, metavar="MINUTES", help="excluded after each start")
    add("--shutdown", type=typed_number, metavar="MINUTES", help="excluded before each stop")
    add("--mark-peaks", metavar="REASON", help="take every doubtful peak for a calibration, for this reason")
    add("--out", type=Path, metavar="XLSX", help="write the verdicts, exceedances and totals as a workbook")
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=partial(run_and_print, api.emissions))


def add_limits(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--permit", type=Path, metavar="FILE", help=f"a table of limits, caps and rules, {_EXAMPLES}")
    add(
        "--limit",
        dest="limits",
        action="append",
        default=[],
        metavar="VALUE:PERIOD",
        help="PERIOD is half-hour, hour, day, month or year, or a rolling length such as 4h, 30d or 12months",
    )


def _add_permit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_limits(parser)
    add("--flow", metavar="TAG", help="the flow of flue gas, which tonnes need; guessed unless given")
    add("--load", metavar="TAG", help="tells when the unit runs; guessed unless given")
    add("--gas", choices=["NOx", "CO"], help="what the tag measures, where its name does not say")
    add("--unit", default="", help="of the pollutant, where the file does not say it all: 'ppm wet'")
    add("--limit-unit", default="", metavar="UNIT", help="where it is not the tag's: 'mg/Nm3 dry @6%% O2'")
    add("--flow-unit", default="", metavar="UNIT", help="where the file does not say it all: 'Nm3/h wet'")
    add(
        "--oxygen",
        metavar="TAG",
        help="the dry O2 at the stack, for a reference oxygen; guessed unless given",
    )
    add("--moisture", type=typed_number, metavar="PERCENT", help="of the flue gas, to turn wet into dry")
    add("--fuel", help="for lb/MMBtu: an F-factor in dscf/MMBtu, or a fuel such as 'natural gas'")


def add_permit(parser: ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE", help=f"a project, a permit, {_EXAMPLES}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the table as .xlsx or .csv")
    add_json_argument(parser)
    parser.set_defaults(run=lambda args: print_result(args, api.permit(**keywords(args))))


def add_update(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "tables",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="new exports of the same plant, or a folder to follow",
    )
    parser.add_argument("--strict", action="store_true", help="fail while a file of the folder is not taken")
    parser.add_argument(
        "--apply", action="store_true", help="recalibrate or retrain at once, if that is advised"
    )
    parser.add_argument(
        "--again", action="store_true", help="let a file that was taken in before undo later corrections"
    )
    parser.add_argument(
        "--tag", metavar="TAG", help="the tag that --limit or --unit is for; by default the stack's NOx"
    )
    _add_permit(parser)
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=_update)


def add_remove(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("start", metavar="FROM", help="the first time, like 2025-11-10 or '2025-11-10 08:00'")
    parser.add_argument("end", metavar="TO", help="the last time; a date alone means the end of that day")
    add_unit_arguments(parser, tags=False)
    add_json_argument(parser)
    parser.set_defaults(run=_remove)


def _remove(args: Namespace) -> None:
    print_result(args, run_and_save(api.remove, args.project, keywords(args)), f"Saved in '{args.project}'.")


def _update(args: Namespace) -> None:
    result = run_and_save(api.update, args.project, keywords(args, "strict"))
    units = map(result.project.selecting, range(len(result.project.units)))
    waiting = ["To do so, run the command again with --apply."] if any(map(pending, units)) else []
    is_idle = "folder" in result and not result["taken"] and not result["outcome"]
    print_result(args, result, *waiting, *([] if is_idle else [f"Saved in '{args.project}'."]))
    if args.strict and (failed := result.get("failed")):
        raise InputError(f"Not taken from the folder: {quoted(each['file'] for each in failed)}.")
