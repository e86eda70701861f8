"""What the subcommands print: results on standard output, progress on standard error."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from tqdm import tqdm

from engine.core.progress import Progress, Update


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def print_result(args: Namespace, result: Mapping[str, object], lines: Iterable[str]) -> None:
    """Print `result` under `--json`, with null for NaN, and otherwise the lines meant for people."""
    print(json.dumps(_plain(result), indent=2) if args.json else "\n".join(lines))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A progress callback that draws a bar where standard error is a terminal."""
    style = "{percentage:3.0f}%|{bar:20}| {desc}"
    with tqdm(total=1.0, file=sys.stderr, disable=None, leave=False, miniters=0, bar_format=style) as bar:

        def report(update: Update) -> None:
            bar.set_description_str(update.message, refresh=False)
            bar.update(0 if update.fraction is None else min(update.fraction, 1.0) - bar.n)

        yield report


def _plain(value: object) -> object:
    match value:
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple() | np.ndarray():
            return [_plain(item) for item in value]
        case float() | np.floating():
            return float(value) if math.isfinite(value) else None
        case np.integer() | np.bool_():
            return value.item()
        case _:
            return value
