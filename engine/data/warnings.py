"""Warnings about the chosen inputs: constant, duplicated, or following the target instead of causing it."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.text import quoted
from engine.data.delays import MOST_ROWS, moves, smoothed
from engine.data.preparing import Prepared
from engine.data.relations import correlation, correlation_matrix
from engine.data.roles import UNFIT
from engine.data.timeline import rows_text

_DUPLICATE_CORRELATION = 0.9995
_COPY_CORRELATION = 0.999
_LONGEST_LEAD = 120


@dataclass(frozen=True)
class InputWarning:
    """`brief` suits a table cell, and `message` stands on its own."""

    tag: str
    brief: str
    message: str


def input_warnings(prepared: Prepared) -> list[str]:
    return [warning.message for warning in check_inputs(prepared)]


def check_inputs(prepared: Prepared) -> list[InputWarning]:
    """At most one warning for each input, judged on the rows before the test period."""
    recipe, stop = prepared.recipe, prepared.periods.test_start
    target = prepared.values(recipe.target)[:stop] if recipe.target else None
    alike = np.abs(correlation_matrix(prepared.values(name)[:stop] for name in recipe.inputs))
    warnings = []
    for column, name in enumerate(recipe.inputs):
        values = prepared.values(name)[:stop]
        twins = [
            recipe.inputs[other] for other in np.flatnonzero(alike[column, :column] > _DUPLICATE_CORRELATION)
        ]
        doubt = _on_its_own(prepared, name, values)
        if not doubt and target is not None:
            doubt = _against_target(prepared, values, target)
        if not doubt and twins:
            doubt = f"it duplicates {quoted(twins[:1])}", "One of the two is enough."
        if doubt:
            warnings.append(InputWarning(name, doubt[0], f"'{name}' is an input, but {doubt[0]}. {doubt[1]}"))
    return warnings


_LEAK = "The model will look better than it is. Ignore this tag unless you are sure of it."


def _on_its_own(prepared: Prepared, name: str, values: FloatArray) -> tuple[str, str] | None:
    present = values[np.isfinite(values)]
    kept = max(int((~prepared.excluded[: len(values)]).sum()), 1)
    quantity = prepared.recipe.tag(name).quantity
    if quantity in UNFIT:
        return UNFIT[quantity], _LEAK
    if len(present) and present.min() == present.max():
        return "it never changes before the test period", "Nothing can be learnt from it."
    if len(present) < 0.8 * kept:
        return f"it is missing on {1 - len(present) / kept:.0%} of the rows", "The model loses those rows."
    return None


def _against_target(prepared: Prepared, values: FloatArray, target: FloatArray) -> tuple[str, str] | None:
    if abs(correlation(values, target)) > _COPY_CORRELATION:
        return "it is all but a copy of the target", _LEAK
    recent = slice(max(len(target) - MOST_ROWS, 0), len(target))
    if rows := trailing_rows(values[recent], target[recent], prepared.timeline.restarts[recent]):
        behind = rows_text(rows, prepared.timeline.step_s)
        return f"it follows the target by about {behind} instead of causing it", _LEAK
    return None


def trailing_rows(values: FloatArray, target: FloatArray, restarts: BoolArray) -> int:
    """By how many rows a tag's moves clearly come after the target's; 0 if they do not."""
    reach = min(_LONGEST_LEAD, len(target) // 10)
    if reach < 5:
        return 0
    size = 2 * len(target)
    first, second = (np.fft.rfft(smoothed(moves(series, restarts), 0.5), size) for series in (values, target))
    own = [np.fft.irfft(np.abs(spectrum) ** 2, size)[:reach] for spectrum in (first, second)]
    if min(own[0][0], own[1][0]) <= 0:
        return 0
    crossed = np.abs(np.fft.irfft(first * second.conj(), size)) / np.sqrt(own[0][0] * own[1][0])
    after, before = crossed[1:reach], max(crossed[0], crossed[-reach:].max())
    # Bartlett's variance of a cross-correlation between unrelated series that are each autocorrelated.
    chance = np.sqrt(max(2 * (own[0] @ own[1]) / (own[0][0] * own[1][0]) - 1, 1) / len(target))
    return int(np.argmax(after)) + 1 if after.max() > max(0.2, 5 * chance, 1.15 * before) else 0
