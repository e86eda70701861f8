"""Write what a project holds as an Excel workbook."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.cli.console import progress_bar
from engine.cli.outputs import check_output
from engine.project.file import load_project
from engine.reports.report import Part, write_report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("project", type=Path, metavar="PROJECT")
    parser.add_argument(
        "--only", choices=[part.value for part in Part], help="the NOx study or the audit alone"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="XLSX")


def run(args: Namespace) -> None:
    check_output(args.out, [args.project])
    with progress_bar() as progress:
        write_report(
            load_project(args.project), [Part(args.only)] if args.only else list(Part), args.out, progress
        )
    print(f"Saved in '{args.out}'.")
