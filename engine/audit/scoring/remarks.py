"""What must be said beside a value or a score, wherever it is shown."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np

from engine.audit.ahp.weighting import weigh
from engine.audit.audit import Audit
from engine.audit.plants.checks import implausible_values, impossible_values
from engine.audit.scoring.levels import breaches
from engine.audit.scoring.scale import is_relative
from engine.audit.scoring.scores import Scores
from engine.core.text import counted, quoted


class Gravity(IntEnum):
    NONE = 0
    DOUBT = 1
    FAULT = 2


@dataclass(frozen=True)
class Remark:
    text: str = ""
    gravity: Gravity = Gravity.NONE

    def __add__(self, other: "Remark") -> "Remark":
        return Remark(" ".join(filter(None, (self.text, other.text))), max(self.gravity, other.gravity))


@lru_cache(maxsize=2)
def value_remarks(audit: Audit) -> dict[tuple[int, int], Remark]:
    """By row and indicator position, for the values that are impossible, illegal, odd or off the scale."""
    found: dict[tuple[int, int], Remark] = {}

    def add(row: int, column: int, reason: str, gravity: Gravity) -> None:
        found[row, column] = found.get((row, column), Remark()) + Remark(f"The value {reason}.", gravity)

    for doubt in (*impossible_values(audit), *breaches(audit)):
        add(doubt.row, doubt.column, doubt.reason, Gravity.FAULT)
    for doubt in implausible_values(audit):
        add(doubt.row, doubt.column, doubt.reason, Gravity.DOUBT)
    spans = audit.scale.spans if audit.scale else {}
    for column, (indicator, values) in enumerate(zip(audit.index.indicators, audit.values.T, strict=True)):
        if is_relative(indicator) and (span := spans.get(indicator.key)):
            for row in np.flatnonzero((values < span.low) | (values > span.high)).tolist():
                add(row, column, f"is outside the stored scale, {span.low:g} to {span.high:g}", Gravity.DOUBT)
    return found


@lru_cache(maxsize=2)
def score_remarks(scores: Scores) -> tuple[Remark, ...]:
    """For each row: its breaches, gaps and odd values, and the doubtful judgments that its score rests on."""
    audit = scores.audit
    illegal, odd = (np.zeros(scores.missing.shape, dtype=bool) for _ in range(2))
    for marked, doubts in ((illegal, breaches(audit)), (odd, implausible_values(audit))):
        for doubt in doubts:
            marked[doubt.row, doubt.column] = True
    kinds = (
        (illegal, "Legal limit breached", Gravity.FAULT),
        (odd, "Implausible", Gravity.DOUBT),
        (scores.outside, "Outside the stored scale", Gravity.DOUBT),
    )
    remarks = [Remark()] * len(scores.rows)
    for marked, words, gravity in kinds:
        for row in np.flatnonzero(marked.any(axis=1)).tolist():
            names = (scores.indicators[column].name for column in np.flatnonzero(marked[row]))
            remarks[row] += Remark(f"{words}: {quoted(names, 3)}.", gravity)
    for row in np.flatnonzero(~scores.complete).tolist():
        gaps = counted(int(scores.missing[row].sum()), "value")
        span = f"{scores.sums.low[row]:.3f} to {scores.sums.high[row]:.3f}"
        text = f"Provisional: {gaps} missing, so {span}." if scores.rank[row] else "No values, so no score."
        remarks[row] += Remark(text, Gravity.DOUBT)
    if matrices := weigh(audit.index, audit.panel).doubts:
        shared = Remark(f"Rests on the judgments of {', '.join(matrices)}.", Gravity.DOUBT)
        remarks = [remark + shared for remark in remarks]
    return tuple(remarks)
