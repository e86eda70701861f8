"""The arguments of `log`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine import api
from engine.cli.console import add_json_argument, add_unit_arguments, keywords, print_result, run_and_save


def add_log(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("project", type=Path, metavar="PROJECT")
    add("--from", dest="start", metavar="TIME", help="the period's start, like '2025-03-14 08:00', or a row")
    add("--to", dest="end", metavar="TIME", help="its end; a named period without one goes on")
    add("--tag", help="the pollutant that it is about; by default all")
    add("--cause", metavar="TEXT", help="why it happened, in a few words")
    add("--action", metavar="TEXT", help="what was done")
    add("--note", metavar="TEXT")
    add("--name", metavar="TEXT", help="makes the period a label that 'explain' can group by")
    add_unit_arguments(parser, tags=False)
    add_json_argument(parser)
    parser.set_defaults(run=_log)


def _log(args: Namespace) -> None:
    saved = [] if args.start is None else [f"Saved in '{args.project}'."]
    print_result(args, run_and_save(api.log, args.project, keywords(args)), *saved)
