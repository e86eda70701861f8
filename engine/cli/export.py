"""Write a project's chosen model as a live Excel calculator, or as one Python file with no dependencies."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.console import progress_bar
from engine.cli.outputs import check_output
from engine.project.file import load_project
from engine.reports.export.files import export_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument("--model", metavar="NAME", help="another of the project's models than the chosen one")
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL.xlsx|MODEL.py")


def run(args: Namespace) -> None:
    check_output(args.out, [args.project])
    project = load_project(args.project)
    model = project.model(args.model)
    with progress_bar() as progress:
        export_model(model, project.data, args.out, progress)
    print(f"'{model.name}' is saved in '{args.out}'.")
