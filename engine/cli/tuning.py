"""The arguments of `plan`, `evaluate` and `curves`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine import api
from engine.api.advisor import Range
from engine.cli.advisor import add_aim_argument, tag_and_numbers
from engine.cli.console import (
    add_import_arguments,
    add_json_argument,
    add_unit_arguments,
    keywords,
    print_result,
    progress_bar,
    run_and_save,
    typed_number,
)


def add_plan(parser: ArgumentParser) -> None:
    _add_shared(parser, "the run sheet")
    parser.add_argument("--controls", nargs="+", metavar="TAG", help="by default, those that are not settled")
    parser.add_argument(
        "--step", metavar="TAG=SIZE", help="a control's largest move", action="append", default=[]
    )
    parser.add_argument(
        "--load",
        nargs="+",
        action="extend",
        type=typed_number,
        metavar="VALUE",
        help="by default, the most useful one",
    )
    parser.add_argument("--hours", type=typed_number, metavar="N", help="for all loads together; 8 at first")
    parser.add_argument("--confirm", action="store_true", help="only run today's and the advised settings")
    parser.add_argument(
        "--hold", metavar="VALUE", help="a set-point for NOx, without which no run adds reagent"
    )
    parser.set_defaults(run=_plan)


def _plan(args: Namespace) -> None:
    steps = {
        name: size for name, (size,) in (tag_and_numbers(each, "--step", "O2=0.3") for each in args.step)
    }
    given = keywords(args, "limit", "step") | {"limits": _limits(args), "steps": steps}
    print_result(args, run_and_save(api.plan, args.project, given))


def add_evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("tables", nargs="+", type=Path, metavar="FILE", help="the export of the test")
    parser.add_argument("--out", type=Path, metavar="XLSX", help="the tune-up record")
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=_evaluate)


def _evaluate(args: Namespace) -> None:
    result = run_and_save(api.evaluate, args.project, keywords(args))
    print_result(args, result, f"The test is kept in '{args.project}'.")


def add_curves(parser: ArgumentParser) -> None:
    _add_shared(parser, "the curves for the control room")
    parser.add_argument("--breakpoints", type=int, metavar="N", help="of each curve; 6 at first")
    parser.add_argument("--hold", metavar="VALUE", help="the NOx that the reagent's feed-forward table holds")
    parser.set_defaults(run=_curves)


def _curves(args: Namespace) -> None:
    with progress_bar() as progress:
        result = api.curves(**keywords(args, "limit"), limits=_limits(args), progress=progress)
    print_result(args, result)


def _add_shared(parser: ArgumentParser, written: str) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "--limit", action="append", default=[], metavar="TAG=LOW:HIGH", help="as for 'fluewise advise'"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="XLSX", help=written)
    add_aim_argument(parser)
    add_unit_arguments(parser)
    add_json_argument(parser)


def _limits(args: Namespace) -> list[tuple[str, Range]]:
    limits = [tag_and_numbers(typed, "--limit", "O2=2.5:4") for typed in args.limit]
    return [(name, (low, high)) for name, (low, high) in limits]
