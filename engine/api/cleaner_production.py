"""Experts' judgments and plants' scores: `ahp` and `audit`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from engine.api.import_options import import_options
from engine.api.inputs import File, Names, Source, Sources, as_files, choice, names, opened
from engine.api.result import ProjectResult, Result, warn
from engine.audit.ahp.conventions import CONSISTENT_BELOW, Method, RandomIndex
from engine.audit.ahp.matrix import gaps_text, priorities, unconnected_text, winner_text
from engine.audit.ahp.matrix_search import NamedMatrix, first_matrix
from engine.audit.ahp.panel_file import read_judgments
from engine.audit.ahp.repair import circle_text, repair_text, repairs
from engine.audit.ahp.weights import weigh
from engine.audit.audit import Audit
from engine.audit.findings import audit_warnings, basis_sentence, evaluator_sentence, ranking_sentence
from engine.audit.index import LEVEL_NAMES
from engine.audit.index_file import read_index
from engine.audit.lssvm.evaluator import Evaluator, Folding, Target
from engine.audit.lssvm.train import Untrainable, named_plants, train_evaluator, verdicts
from engine.audit.plants.plants_file import read_plants
from engine.audit.reaudit import carried_panel, replaced
from engine.audit.scoring.grading import GRADES, grade, is_graded
from engine.audit.scoring.methods import compare_methods
from engine.audit.scoring.scores import Scores, score
from engine.audit.scoring.stored_scale import rescaled, scale_moves, signed_off
from engine.audit.verdict import (
    change_sentence,
    has_score,
    next_level_sentence,
    package_sentence,
    year_before,
)
from engine.core.errors import InputError
from engine.core.progress import Progress, silent
from engine.importing.options import ImportOptions
from engine.importing.small_tables import whole_sheets
from engine.project.project import Project

# With the sentences around it, the ranking then fits a console of 24 lines.
_ROWS_PRINTED = 15
_HOW_TO_RESCALE = "Add --rescale to withdraw the sign-off."


def ahp(
    matrix: Source,
    *,
    method: str = Method.EIGENVECTOR,
    random_index: str = RandomIndex.SAATY_1980,
    **options: object,
) -> Result:
    """The weights and consistency of the table's first judgment matrix, and of all under `matrices`."""
    method, table = choice(Method, method, "method"), choice(RandomIndex, random_index, "random_index")
    reading = import_options(options)
    with as_files(matrix, "matrix", reading) as (path,):
        first, others = first_matrix(whole_sheets(path, reading))
    results, left_out = [_weighed(first, method, table)], []
    for other in others:
        try:
            results.append(_weighed(other, method, table))
        except InputError as error:
            left_out.append(f"The matrix at {other.where} is left out. {error}")
    warn([*(warning for result in results for warning in result["warnings"]), *left_out])
    lines = [f"The matrix at {result['where']}:\n{result}\n" if others else str(result) for result in results]
    return Result(
        {**results[0], "warnings": results[0]["warnings"] + left_out, "matrices": results}, lines + left_out
    )


def _weighed(read: NamedMatrix, method: Method, table: RandomIndex) -> Result:
    items, judged = read.names, read.matrix
    result = priorities(judged, method, table)
    if result is None:
        raise InputError(f"The matrix in {read.source} gives no weights. {unconnected_text(judged, items)}")

    weights = dict(zip(items, result.weights, strict=True))
    summary = winner_text(result.weights, items)
    warnings = [*read.notes, *([gaps_text(result)] if result.gaps else [])]
    suggestions = [
        {
            "a": items[repair.row],
            "b": items[repair.column],
            "from": judged[repair.row, repair.column],
            "to": repair.value,
            "cr": repair.cr_after,
            "circle": [items[item] for item in repair.circle],
            "message": f"{circle_text(judged, repair, items)} {repair_text(repair, items)}",
        }
        for repair in repairs(judged, table)
    ]
    verdict = "consistent" if result.consistent else f"inconsistent (it should be below {CONSISTENT_BELOW})"
    return Result(
        {
            "where": read.where,
            "weights": weights,
            "lambda_max": result.lambda_max,
            "ci": result.ci,
            "ri": result.ri,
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
            f"{result.figures_text}: {verdict}.",
            f"{method.label}; random index of {table.label}.",
            *warnings,
            *(f"- {suggestion['message']}" for suggestion in suggestions),
        ],
    )


def audit(
    plants: Source,
    indicators: Source,
    judgments: Sources = (),
    *,
    year: int | None = None,
    pass_marks: tuple[float, float, float] | None = None,
    sign_off: int | None = None,
    rescale: bool = False,
    test_plants: Names | None = None,
    train_on: str | None = None,
    folds: str | None = None,
    log2_c: tuple[float, float] | None = None,
    log2_sigma: tuple[float, float] | None = None,
    seed: int | None = None,
    project: Project | File | None = None,
    progress: Progress = silent,
    **options: object,
) -> ProjectResult:
    """Grade, score and rank the plants and train the evaluator, in `project` or in a new one.

    An evaluator's setting that is None stays as the project has it.
    """
    if seed is not None and seed < 0:
        raise InputError(f"The seed is {seed}. Give zero or more.")
    project = opened(project)
    audit, notes, matches = _read(project.audit, plants, indicators, judgments, import_options(options), year)
    if pass_marks is not None:
        audit = replace(audit, index=audit.index.with_pass_marks(pass_marks))
    audit = rescaled(audit) if rescale else audit
    notes += filter(None, [scale_moves(project.audit, audit)])
    audit = audit if sign_off is None else signed_off(audit, sign_off)
    old = audit.evaluator_settings
    c_from, c_to = log2_c or (old.log2_c_from, old.log2_c_to)
    sigma_from, sigma_to = log2_sigma or (old.log2_sigma_from, old.log2_sigma_to)
    settings = replace(
        old,
        test_plants=tuple(named_plants(names(test_plants) or (), audit.plants)),
        target=choice(Target, train_on, "train_on") if train_on else old.target,
        folding=choice(Folding, folds, "folds") if folds else old.folding,
        log2_c_from=c_from,
        log2_c_to=c_to,
        log2_sigma_from=sigma_from,
        log2_sigma_to=sigma_to,
        seed=old.seed if seed is None else seed,
    )
    audit = replace(audit, evaluator_settings=settings)
    with suppress(Untrainable):
        audit = replace(audit, evaluator=train_evaluator(audit, progress))
    scores = score(audit)
    warnings = notes + audit_warnings(scores, _HOW_TO_RESCALE)
    result = {
        "weights": {
            item.name: weight for item, weight in zip(scores.indicators, scores.weights, strict=True)
        },
        "scores": list(_score_records(scores)),
        "relative": scores.relative,
        "standard": {"name": audit.index.name, "version": audit.index.version},
        "lssvm": audit.evaluator and _evaluator_record(audit.evaluator),
        "warnings": warnings,
    }
    lines = [*matches, *_lines(scores), *(f"Warning: {warning}" for warning in warnings)]
    warn(warnings)
    return ProjectResult(result, lines, replace(project, audit=audit))


def _read(
    old: Audit,
    plants: Source,
    indicators: Source,
    judgments: Sources,
    options: ImportOptions,
    year: int | None,
) -> tuple[Audit, list[str], list[str]]:
    """The audit, what to warn of, and which matrices were read."""
    # Sheets, header rows and separators differ from file to file, so those options are for `plants` alone.
    common = ImportOptions(encoding=options.encoding)
    with as_files(indicators, "indicators", common) as (index_path,):
        index = old.index.succeeded_by(read_index(index_path, common))
    with as_files(judgments, "judgments", common) as paths:
        judged = read_judgments(paths, index, old.panel.with_experts(()), common)
    panel, kept = carried_panel(old.panel, judged.panel)
    weigh(index, panel).require()
    with as_files(plants, "plants", options) as (plants_path,):
        table = read_plants(plants_path, index, options, year)
    if table.absent:
        raise InputError(f"{table.absent} Give every indicator one, with empty cells for missing values.")
    audit, carried = replaced(old, index, panel, table.rows)
    notes = [*judged.notes, *kept, *table.notes, *carried]
    return (
        replace(audit, files=(plants_path.name, index_path.name)),
        notes,
        [m.sentence for m in judged.matches if m.expert],
    )


def _score_records(scores: Scores) -> Iterator[dict[str, object]]:
    view = verdicts(scores)
    best, worst = scores.rank_range
    for at, row in enumerate(scores.rows):
        graded, scored = grade(scores, at), not scores.lone
        yield {
            "plant": row.plant,
            "year": row.year,
            "score": scores.score[at] if scored else None,
            "low": scores.sums.low[at] if scored else None,
            "high": scores.sums.high[at] if scored else None,
            "rank": scores.rank[at] or None,
            "rank_range": [best[at], worst[at]] if scores.reported[at] else None,
            "provisional": not scores.rank[at],
            "weight_left_out": scores.left_out[at],
            "level": graded and graded.level,
            "level_range": graded and [GRADES[graded.best], GRADES[graded.worst]],
            "indices": graded and dict(zip(LEVEL_NAMES, graded.indices, strict=True)),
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
    ranking = [row for row in scores.ranking(year) if scores.reported[row]]
    yield ranking_sentence(scores, year)
    if len(ranking) == 1:
        (row,) = ranking
        against = "" if year_before(scores, row) is None else change_sentence(scores, row)
        yield from filter(None, (next_level_sentence(scores, row), package_sentence(scores, row), against))
    else:
        for row in ranking[:_ROWS_PRINTED]:
            level = f"  (level {graded.text})" if (graded := grade(scores, row)) else ""
            yield (
                f"{scores.rank_text(row):>4}  {scores.score_text(row, '.4f')}  "
                f"{scores.rows[row].plant}{level}"
            )
    if len(ranking) > _ROWS_PRINTED:
        yield f"      and {len(ranking) - _ROWS_PRINTED:,} more, in the project and its report"
    if comparison := compare_methods(scores, year):
        yield comparison.sentence
    if is_graded(scores):
        yield f"Graded against '{scores.audit.index.title}'."
    if has_score(scores):
        yield basis_sentence(scores)
    if scores.audit.evaluator:
        yield evaluator_sentence(scores.audit.evaluator)
