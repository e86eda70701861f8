"""Build the example project: a simulated boiler's NOx study, and a simulated audit."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.console import progress_bar
from engine.cli.outputs import check_output
from engine.project.example import example_project
from engine.project.file import save_project


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="PROJECT")


def run(args: Namespace) -> None:
    check_output(args.out)
    with progress_bar() as progress:
        save_project(example_project(progress), args.out)
    print(f"The example, whose data is simulated, is saved in '{args.out}'.")
