"""Apply a project's chosen model to new files, and write a prediction for each row.

The model runs free, and never reads the target, unless one of three options lets it.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.console import progress_bar
from engine.cli.importing import add_import_arguments, import_options
from engine.cli.outputs import check_output
from engine.core.progress import portion
from engine.data.reading.files import read_files
from engine.project.file import load_project
from engine.study.applying import Reading, Use, apply_model
from engine.study.prediction_file import write_prediction
from engine.study.verdict import prediction_accuracy, prediction_summary


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="exports of the same plant")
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
    add_import_arguments(parser)


def run(args: Namespace) -> None:
    use = _use(args)
    check_output(args.out, [args.project, *args.files])
    project = load_project(args.project)
    model = project.model(args.model)
    with progress_bar() as progress:
        options = import_options(args, project.data.options if project.data else None)
        imported = read_files(args.files, options, portion(progress, 0, 0.3))
        prediction = apply_model(model, imported.dataset, use, portion(progress, 0.3, 1))
    write_prediction(prediction, args.out)
    stale = [f"'{model.name}' is out of date: the project's data has changed."] * model.out_of_date(
        project.data
    )
    lines = [prediction_summary(model, prediction), prediction_accuracy(model, prediction), *stale]
    print(*filter(None, lines), *imported.summary.warnings(), sep="\n")


def _use(args: Namespace) -> Use:
    if args.horizon is not None:
        return Use(Reading.HORIZON, args.horizon)
    if args.recalibrate_every is not None:
        return Use(Reading.RECALIBRATION, args.recalibrate_every)
    return Use(Reading.WARMUP, args.warmup)
