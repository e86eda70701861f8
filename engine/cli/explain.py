"""The arguments of `explain`."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from engine import api
from engine.cli.console import add_import_arguments, add_json_argument, add_unit_arguments, run_and_print


def add_explain(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", nargs="+", type=Path, metavar="PROJECT", help="a project, or exports in its place")
    add("--tag", help="the tag to explain; by default the stack's NOx")
    add("--from", dest="start", metavar="TIME", help="the period's start, like '2025-03-14 08:00', or a row")
    add("--to", dest="end", metavar="TIME", help="its end; a date alone means the end of that day")
    add(
        "--by",
        metavar="NAME",
        help="compare groups: by a label, a code tag, shift, hour, weekday, mills or ramp",
    )
    add("--shifts", nargs="+", type=float, default=(), metavar="HOUR", help="when they begin, like 6 14 22")
    add("--load", metavar="TAG", help="the load, at which tags are compared; guessed unless given")
    add("--out", type=Path, metavar="XLSX", help="write the chart and the tables as a page to print")
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=partial(run_and_print, api.explain))
