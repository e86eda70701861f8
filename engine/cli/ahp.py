"""Weigh the items of one judgment matrix, and check its consistency.

The matrix is a square table with names in its first row and column. A cell says how many times as important
its row's item is as its column's: 3, 1/3, 0.33 or nothing.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine.audit.ahp.matrix import gaps_text, priorities, unconnected_text, winner_text
from engine.audit.ahp.matrix_file import matrix_in
from engine.audit.ahp.methods import CONSISTENT_BELOW, Method, RandomIndex
from engine.audit.ahp.repair import circle_text, repair_text, repairs
from engine.cli.console import add_json_argument, print_result
from engine.cli.importing import add_import_arguments, import_options
from engine.core.errors import InputError
from engine.data.reading.table import read_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("matrix", metavar="MATRIX", type=Path, help="a text file or a workbook")
    parser.add_argument(
        "--method",
        choices=[method.value for method in Method],
        default=Method.EIGENVECTOR,
        help="how the matrix gives weights (default: %(default)s)",
    )
    parser.add_argument(
        "--random-index",
        choices=[table.value for table in RandomIndex],
        default=RandomIndex.SAATY_1980,
        help="the table that the consistency ratio is measured against (default: %(default)s)",
    )
    add_json_argument(parser)
    add_import_arguments(parser, plant_data=False)


def run(args: Namespace) -> None:
    method, table = Method(args.method), RandomIndex(args.random_index)
    read = matrix_in(read_table(args.matrix, import_options(args), header=False))
    names, matrix = read.names, read.matrix
    result = priorities(matrix, method, table)
    if result is None:
        raise InputError(f"'{args.matrix.name}' gives no weights. {unconnected_text(matrix, names)}")

    weights = dict(zip(names, result.weights, strict=True))
    summary = winner_text(result.weights, names)
    warnings = [*read.notes, *([gaps_text(result)] if result.gaps else [])]
    suggestions = [
        {
            "a": names[repair.row],
            "b": names[repair.column],
            "from": matrix[repair.row, repair.column],
            "to": repair.value,
            "cr": repair.cr_after,
            "circle": [names[item] for item in repair.circle],
            "message": f"{circle_text(matrix, repair, names)} {repair_text(repair, names)}",
        }
        for repair in repairs(matrix, table)
    ]
    verdict = "consistent" if result.consistent else f"inconsistent (it should be below {CONSISTENT_BELOW})"
    print_result(
        args,
        {
            "weights": weights,
            "lambda_max": result.lambda_max,
            "cr": result.cr,
            "consistent": result.consistent,
            "method": method,
            "random_index": table,
            "summary": summary,
            "repairs": suggestions,
            "warnings": warnings,
        },
        [
            summary,
            *(f"  {weight:.4f}  {name}" for name, weight in weights.items()),
            f"Largest eigenvalue {result.lambda_max:.4f}, {result.cr_text}: {verdict}.",
            f"{method.label}; random index of {table.label}.",
            *warnings,
            *(f"- {suggestion['message']}" for suggestion in suggestions),
        ],
    )
