"""Every model's error on the rows since the last decision, as a table."""

from typing import Any

from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.study.review import Review, Score
from engine.study.study import Study

_COLUMNS = (
    Column("name", "Model"),
    Column("target", "Of"),
    Column("dates", "Its own data"),
    Column("mae", "MAE on the new rows", Kind.NUMBER),
    Column("bias", "Bias", Kind.NUMBER),
    Column("usual_mae", "MAE in its test", Kind.NUMBER),
    Column("tracked_mae", "MAE with the analyser read", Kind.NUMBER),
    Column("tracked_width", "90% within ±", Kind.NUMBER),
    Column("note", "Note"),
)


def scores_table(study: Study, *, followed: bool = False) -> ResultTable:
    """If `followed`, the errors are those with the analyser read as it comes."""
    rows: list[Row] = [
        {
            "name": Marked(
                each.name, f"{each.name} (chosen)" if study.chosen.get(each.target) == each.name else None
            ),
            "target": each.target,
            "dates": each.dates,
            **(
                _tracked(each)
                if followed and each.tracked_width
                else {"mae": each.errors.mae, "bias": each.errors.bias, "usual_mae": each.usual_mae}
            ),
            "note": each.note,
        }
        for each in (study.review.scores if study.review else ())
    ]
    return ResultTable(_COLUMNS, rows).without_empty()


def _tracked(score: Score) -> dict[str, float | None]:
    return {"tracked_mae": score.tracked_mae, "tracked_width": score.tracked_width}


def review_keys(review: Review) -> dict[str, Any]:
    """What `update --json` says of the models."""
    return {
        "models": [
            {
                "name": each.name,
                "target": each.target,
                "dates": each.dates,
                **vars(each.errors),
                **_tracked(each),
            }
            for each in review.scores
        ],
        "action": review.action,
        "reason": review.reason,
        "changed": review.changed,
        "outcome": review.outcome or None,
    }
