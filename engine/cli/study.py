"""The arguments of `inspect`, `fit` and `predict`."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from engine import api
from engine.api.result import ProjectResult
from engine.api.study import ALL, BEST
from engine.cli.console import (
    add_import_arguments,
    add_json_argument,
    add_unit_arguments,
    keywords,
    print_result,
    progress_bar,
    run_and_print,
    run_and_save,
)
from engine.core.files import check_output
from engine.core.progress import Progress, Update
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings, PruningTest
from engine.plant.tag import Location
from engine.project.file import is_project_file


def add_inspect(parser: ArgumentParser) -> None:
    parser.add_argument(
        "tables", metavar="FILE", nargs="+", type=Path, help="CSV, text or Excel files, or a project"
    )
    parser.add_argument(
        "--out", metavar="CLEAN.csv", type=Path, help="write the data as read, before any cleaning"
    )
    parser.add_argument(
        "--tags-out",
        metavar="TAGS.xlsx",
        type=Path,
        help="write the tags' description, to correct for --tags",
    )
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=partial(run_and_print, api.inspect))


def add_fit(parser: ArgumentParser) -> None:
    def tags(flag: str, text: str) -> None:
        parser.add_argument(flag, nargs="+", action="extend", metavar="TAG", help=text)

    parser.add_argument(
        "tables", nargs="+", type=Path, metavar="FILE", help="exports of one plant, or a project"
    )
    parser.add_argument("--target", required=True, metavar="TAG", help="the tag to model, usually NOx")
    tags("--inputs", "by default, all but clocks, counters, constants and what follows the target")
    tags("--controls", "the inputs that an operator can set")
    tags("--outputs", "further tags to model, such as CO")
    parser.add_argument(
        "--measured-at",
        choices=[location.value for location in Location],
        help="where the target is measured, if the tags do not say; 'stack' is anywhere after an SCR or SNCR",
    )
    parser.add_argument(
        "--kind",
        choices=[*(kind.value for kind in Kind), BEST, ALL],
        default=BEST,
        help="'best', the default, tries the kinds that could win and their blend; 'all' tries every kind",
    )
    parser.add_argument(
        "--points",
        action=BooleanOptionalAction,
        help="each row is one steady test run, and their order means nothing",
    )
    parser.add_argument(
        "--resample", metavar="STEP", help="average over a time, such as 5min, or over N rows"
    )
    parser.add_argument(
        "--max-nodes",
        type=int,
        default=NetworkSettings().max_nodes,
        metavar="N",
        help="the hidden nodes from which pruning starts (default %(default)s)",
    )
    parser.add_argument(
        "--pruning",
        choices=[test.value for test in PruningTest],
        default=NetworkSettings().pruning.value,
        help="the F-test that decides the number of nodes (default %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same model")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="PROJECT", help="a new or existing project"
    )
    parser.add_argument(
        "--replace", action="store_true", help="drop the project's earlier data, instead of adding to it"
    )
    parser.add_argument(
        "--keep-faults", action="store_true", help="learn also from periods in which a sensor looked faulty"
    )
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=_fit)


def _fit(args: Namespace) -> None:
    exports = [path for path in args.tables if not is_project_file(path)]
    check_output(args.out, exports, is_project=True)
    try:
        result = run_and_save(_fit_stoppably, args.out, keywords(args, "out"), may_create=True)
    except KeyboardInterrupt:
        print("Nothing was saved.", file=sys.stderr)
        raise
    print_result(args, result, f"Saved in '{args.out}'.")
    if result["stopped"]:
        raise KeyboardInterrupt  # So that a script which called this stops too.


def _fit_stoppably(progress: Progress, **given: Any) -> ProjectResult:
    """A race says when its first model stands, also where no bar is drawn."""
    is_due = given["kind"] in (BEST, ALL)

    def telling(update: Update) -> None:
        nonlocal is_due
        if is_due and isinstance(update.detail, list):
            is_due = False
            tqdm.write(f"{update.message} From now on, Ctrl+C saves the best so far.", file=sys.stderr)
        progress(update)

    return api.fit_result(**given, keep_if_stopped=True, progress=telling)


def add_predict(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("tables", nargs="+", type=Path, metavar="FILE", help="exports of the same plant")
    reading = parser.add_mutually_exclusive_group()
    reading.add_argument(
        "--warmup", type=int, default=0, metavar="N", help="read the first N measured values"
    )
    reading.add_argument("--horizon", type=int, metavar="N", help="read those that are at least N rows old")
    reading.add_argument(
        "--recalibrate-every", type=int, metavar="N", help="read those before the current block of N rows"
    )
    parser.add_argument("--model", metavar="NAME", help="another of the project's models than the chosen one")
    parser.add_argument("--out", required=True, type=Path, metavar="CSV")
    add_unit_arguments(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=_predict)


def _predict(args: Namespace) -> None:
    with progress_bar() as progress:
        table = api.predict(**keywords(args), progress=progress)
    print(table.attrs["summary"], *table.attrs["warnings"], sep="\n")
