"""The arguments of `scr`."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path

from engine import api
from engine.cli.console import (
    add_import_arguments,
    add_json_argument,
    add_unit_arguments,
    run_and_print,
    typed_number,
)
from engine.cli.emissions import add_limits


def add_scr(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", nargs="+", type=Path, metavar="FILE", help="exports, or one project in their place")
    add_unit_arguments(parser)
    add_limits(parser)
    add("--tag", help="the tag that --limit is for; by default the stack's NOx")
    add("--slip-limit", type=typed_number, metavar="PPM", help="by default 3, and 10 for an SNCR")
    add(
        "--lowest-temperature",
        type=typed_number,
        metavar="CELSIUS",
        help="of the gas, for dosing; by default 300, and 850 for an SNCR",
    )
    add("--out", type=Path, metavar="XLSX", help="write the findings, tables and charts as a workbook")
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=partial(run_and_print, api.scr))
