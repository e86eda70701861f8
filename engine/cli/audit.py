"""Score and rank plants on cleaner production, and train the GS-LSSVM evaluator.

PLANTS has the columns plant and year, and one for each indicator. The weights come from the experts'
judgments, or from a weight column in the table of indicators.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.audit.ahp.reading import read_judgments
from engine.audit.ahp.weighting import weigh
from engine.audit.audit import Audit
from engine.audit.findings import audit_warnings, basis_sentence, evaluator_sentence, ranking_sentence
from engine.audit.index_file import read_index
from engine.audit.lssvm.applying import verdicts
from engine.audit.lssvm.evaluator import Evaluator, Folding, Target
from engine.audit.lssvm.samples import named_plants
from engine.audit.lssvm.training import Untrainable, train_evaluator
from engine.audit.plants.reading import read_plants
from engine.audit.replacing import carried_panel, replaced
from engine.audit.scoring.levels import levels
from engine.audit.scoring.rescaling import rescaled, with_stored_scale
from engine.audit.scoring.scores import Scores, score
from engine.cli.console import add_json_argument, print_result, progress_bar
from engine.cli.importing import add_import_arguments, import_options
from engine.cli.outputs import check_output
from engine.core.errors import InputError
from engine.data.reading.options import ImportOptions
from engine.project.file import open_or_new, save_project

_ROWS_PRINTED = 15
_HOW_TO_RESCALE = "The scale is kept; add --rescale to take it from these rows."


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("plants", metavar="PLANTS", type=Path, help="a text file or a workbook")
    add("--indicators", metavar="FILE", type=Path, required=True, help="criterion, indicator, unit and kind")
    add("--judgments", metavar="FILE", type=Path, nargs="+", action="extend", help="lists or questionnaires")
    add("--out", metavar="PROJECT", type=Path, required=True, help="a new project, or one to add to")
    add("--rescale", action="store_true", help="take the scale from these rows, not from the project")
    add_json_argument(parser)
    add = parser.add_argument_group("the LSSVM evaluator").add_argument
    add("--test-plants", metavar="NAME", nargs="+", action="extend", help="default: two of every five")
    add("--train-on", dest="target", type=Target, choices=list(Target), help="default: score")
    add("--folds", dest="folding", type=Folding, choices=list(Folding), help="default: plant")
    add("--log2-c", metavar=("LOW", "HIGH"), type=float, nargs=2, help="the grid's range (default: -10 10)")
    add("--log2-sigma", metavar=("LOW", "HIGH"), type=float, nargs=2, help="likewise, for the kernel's width")
    add("--seed", metavar="N", type=int, help="of the folds and the particle swarm")
    add_import_arguments(parser, plant_data=False)


def run(args: Namespace) -> None:
    check_output(args.out, [args.plants, args.indicators, *(args.judgments or ())])
    project = open_or_new(args.out)
    audit, notes = _read(args, project.audit)
    audit = _with_settings(args, rescaled(audit) if args.rescale else with_stored_scale(audit))
    with progress_bar() as progress, suppress(Untrainable):
        audit = replace(audit, evaluator=train_evaluator(audit, progress))
    scores = score(audit)
    warnings = notes + audit_warnings(scores, _HOW_TO_RESCALE)
    save_project(replace(project, audit=audit), args.out)
    result = {
        "weights": {
            item.name: weight for item, weight in zip(scores.indicators, scores.weights, strict=True)
        },
        "scores": list(_score_records(scores)),
        "relative": scores.relative,
        "lssvm": audit.evaluator and _evaluator_record(audit.evaluator),
        "warnings": warnings,
    }
    print_result(args, result, [*_lines(scores), *(f"Warning: {warning}" for warning in warnings)])


def _read(args: Namespace, old: Audit) -> tuple[Audit, list[str]]:
    options = import_options(args)
    # Sheets, header rows and separators differ from file to file, so those options are for PLANTS alone.
    common = ImportOptions(encoding=options.encoding)
    index = old.index.succeeded_by(read_index(args.indicators, common))
    judged = read_judgments(args.judgments or (), index, old.panel.with_experts(()), common)
    panel, kept = carried_panel(old.panel, judged.panel)
    weigh(index, panel).require()
    table = read_plants(args.plants, index, options)
    if table.absent:
        raise InputError(
            f"{table.absent} Give every indicator a column, with empty cells for missing values."
        )
    audit, carried = replaced(old, index, panel, table.rows)
    notes = [*judged.notes, *kept, *table.notes, *carried]
    return replace(audit, files=(args.plants.name, args.indicators.name)), notes


def _with_settings(args: Namespace, audit: Audit) -> Audit:
    if args.seed is not None and args.seed < 0:
        raise InputError(f"The seed is {args.seed}. Give zero or more.")
    old = audit.evaluator_settings
    c_from, c_to = args.log2_c or (old.log2_c_from, old.log2_c_to)
    sigma_from, sigma_to = args.log2_sigma or (old.log2_sigma_from, old.log2_sigma_to)
    settings = replace(
        old,
        test_plants=tuple(named_plants(args.test_plants or (), audit.plants)),
        target=args.target or old.target,
        folding=args.folding or old.folding,
        log2_c_from=c_from,
        log2_c_to=c_to,
        log2_sigma_from=sigma_from,
        log2_sigma_to=sigma_to,
        seed=old.seed if args.seed is None else args.seed,
    )
    return replace(audit, evaluator_settings=settings)


def _score_records(scores: Scores) -> Iterator[dict[str, object]]:
    view, reached = verdicts(scores), levels(scores)
    best, worst = scores.rank_range
    for at, row in enumerate(scores.rows):
        yield {
            "plant": row.plant,
            "year": row.year,
            "score": scores.score[at],
            "low": scores.sums.low[at],
            "high": scores.sums.high[at],
            "rank": scores.rank[at] or None,
            "provisional": not scores.complete[at] or best[at] != worst[at],
            "level": reached and reached.names[at],
            "lssvm": view and view.predicted[at],
        }


def _evaluator_record(evaluator: Evaluator) -> dict[str, object]:
    return {
        "c": evaluator.machine.c,
        "sigma": evaluator.machine.sigma,
        "cv_mse": evaluator.trials[0].cv_mse,
        "test_mape": evaluator.test_mape,
        "test_plants": evaluator.plants(test=True),
        "peers_test_mape": {trial.name: evaluator.mape(trial, test=True) for trial in evaluator.trials[1:]},
    }


def _lines(scores: Scores) -> Iterator[str]:
    year = scores.latest_year
    ranking = scores.ranked(year)
    yield ranking_sentence(scores, year)
    for row in ranking[:_ROWS_PRINTED]:
        gaps = (
            "" if scores.complete[row] else f"  ({scores.sums.low[row]:.4f} to {scores.sums.high[row]:.4f})"
        )
        yield f"{scores.rank[row]:4}  {scores.score[row]:.4f}  {scores.rows[row].plant}{gaps}"
    if len(ranking) > _ROWS_PRINTED:
        yield f"      and {len(ranking) - _ROWS_PRINTED:,} more, in the project and its report"
    yield basis_sentence(scores)
    if scores.audit.evaluator:
        yield evaluator_sentence(scores.audit.evaluator)
