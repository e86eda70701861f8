"""The arguments of `monitor` and `advise`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from engine import api
from engine.advisor.settings import Aim
from engine.api.advisor import is_permit
from engine.cli.console import (
    add_import_arguments,
    add_json_argument,
    add_unit_arguments,
    keywords,
    print_result,
    progress_bar,
    run_and_print,
)
from engine.core.errors import InputError
from engine.importing.numbers import parse_number
from engine.plant.tag import Location


def add_monitor(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("tables", nargs="+", type=Path, metavar="FILE", help="exports of the same plant")
    parser.add_argument(
        "--permit",
        type=_permit,
        metavar="VALUE:MINUTES",
        help="a rolling limit on the target in place of the project's own, such as 200:60",
    )
    parser.add_argument(
        "--measured-at",
        choices=[location.value for location in Location],
        help="where NOx is measured; by default, where the project says",
    )
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=partial(run_and_print, api.monitor))


def _permit(typed: str) -> tuple[float, float]:
    try:
        value, minutes = map(parse_number, typed.split(":"))
    except (ValueError, InputError):
        value = minutes = None
    if value is None or minutes is None or not is_permit(value, minutes):
        raise ArgumentTypeError(
            f"expected a limit and its minutes, both above 0, such as 200:60, not '{typed}'"
        )
    return value, minutes


def add_advise(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("tables", type=Path, metavar="FILE", help="the latest export")
    parser.add_argument(
        "--limit",
        action="append",
        default=[],
        metavar="TAG=LOW:HIGH",
        help="the range of a control, or of a guard such as CO; either end may be left empty",
    )
    parser.add_argument(
        "--step", metavar="TAG=SIZE", help="a control's largest move", action="append", default=[]
    )
    parser.add_argument(
        "--hold", metavar="VALUE", help="a set-point for NOx: advise the least reagent that holds it"
    )
    add_aim_argument(parser)
    parser.add_argument(
        "--price",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="of 'fuel' for a MWh, a tonne of 'nox', or an hour of one unit of the 'reagent' flow",
    )
    add_unit_arguments(parser)
    add_json_argument(parser)
    add_import_arguments(parser)
    parser.set_defaults(run=_advise)


def _advise(args: Namespace) -> None:
    limits = [tag_and_numbers(typed, "--limit", "O2=2.5:4") for typed in args.limit]
    steps = [tag_and_numbers(typed, "--step", "O2=0.3") for typed in args.step]
    prices = [tag_and_numbers(typed, "--price", "fuel=35") for typed in args.price]
    with progress_bar() as progress:
        result = api.advise(
            **keywords(args, "limit", "step", "price"),
            prices={name: price for name, (price,) in prices},
            limits=[(name, (low, high)) for name, (low, high) in limits],
            steps={name: size for name, (size,) in steps},
            progress=progress,
        )
    print_result(args, result)


def add_aim_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--aim",
        choices=[aim.value for aim in Aim],
        help="the lowest NOx, or the lowest cost within the permit; with prices, the cost by default",
    )


def tag_and_numbers(typed: str, option: str, example: str) -> tuple[str, list[float | None]]:
    """The tag, and as many numbers as the example has."""
    name, _, values = typed.rpartition("=")
    texts = [text.strip() for text in values.split(":")]
    texts = ["" if text.lower().lstrip("+-") == "inf" else text for text in texts]
    numbers = [parse_number(text) for text in texts]
    unread = any(text and number is None for text, number in zip(texts, numbers, strict=True))
    if not name or unread or len(texts) != 1 + example.count(":"):
        raise InputError(f"'{option} {typed}' is not understood. Write it like {option} {example}.")
    return name, numbers
