"""From a column of numbers and words to a tag's values."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.text import counted, quoted
from engine.data.dataset import Column, name_key
from engine.data.reading.account import Account
from engine.data.reading.columns import RawColumn
from engine.data.reading.summary import Missing
from engine.data.reading.words import STATUS, SWITCH_STATES, TIME_NAME

_MOST_REASONS = 20


def is_text(column: RawColumn) -> bool:
    """Whether the column holds labels or remarks, rather than a tag that may have failed throughout."""
    if not (words := column.word_counts()):
        return False
    numbers = int(column.numbers().sum())
    plain = {word: count for word, count in words.items() if not _is_reading(word)}
    others = sum(words.values()) - sum(plain.values())
    if numbers == 0:
        return sum(plain.values()) >= max(others, 1)
    # An analyser can show one unknown word for weeks, but not many different ones.
    return len(plain) > _MOST_REASONS and sum(plain.values()) > 4 * numbers


def _is_reading(word: str) -> bool:
    return bool(STATUS.fullmatch(word)) or word.lower() in SWITCH_STATES or word.startswith("quality ")


def as_tag(column: RawColumn, account: Account) -> Column:
    """The tag's values, with each word counted as a reason why one is missing."""
    heading = column.heading
    values, unit = column.values, heading.unit
    if column.words and (column.codes >= 0).any():
        values, unit = (
            _with_units(column, account) if column.numbers().any() else (_switched(column, account), unit)
        )
        reasons = sorted(
            column.take(np.flatnonzero(np.isnan(values))).word_counts().items(), key=lambda r: -r[1]
        )
        account.missing += [
            Missing(heading.name, word[:80], count) for word, count in reasons[:_MOST_REASONS]
        ]
        if rest := sum(count for _, count in reasons[_MOST_REASONS:]):
            account.missing.append(Missing(heading.name, "other text", rest))
    return Column(heading.name, values, unit, heading.description)


def _with_units(column: RawColumn, account: Account) -> tuple[FloatArray, str]:
    """Keep '480 MW' where that is the tag's unit. A rare '310 C' is a flag, and another unit is no value."""
    numbers = column.numbers()
    suffixed = numbers & (column.codes >= 0)
    if not suffixed.any():
        return column.values, column.heading.unit
    suffixes = column.take(np.flatnonzero(suffixed)).word_counts()
    usual = max(suffixes, key=lambda suffix: suffixes[suffix])
    unit = column.heading.unit or (
        usual if 2 * suffixes[usual] > numbers.sum() or len(usual) > 1 or usual == "%" else ""
    )
    fitting = suffixed & column.says(lambda word: name_key(word) == name_key(unit))
    count = int(fitting.sum())
    account.note(
        "units_in_cells",
        count,
        f"Took the unit {unit} off {counted(count, 'value')} of '{column.heading.name}'.",
    )
    return np.where(suffixed & ~fitting, np.nan, column.values), unit


def _switched(column: RawColumn, account: Account) -> FloatArray:
    states = [word for word in column.word_counts() if word.lower() in SWITCH_STATES]
    values = np.array([*(SWITCH_STATES.get(word.lower(), np.nan) for word in column.words), np.nan])[
        column.codes
    ]
    meanings = ", ".join(f"'{state}' as {SWITCH_STATES[state.lower()]:g}" for state in states)
    account.note(
        "switch_states", int((~np.isnan(values)).sum()), f"In '{column.heading.name}', read {meanings}."
    )
    return values


def note_text_columns(names: list[str], account: Account) -> None:
    lost_clock = not account.found.time_column and any(map(TIME_NAME.search, names))
    message = f"Left out {quoted(names)}, which {'hold' if names[1:] else 'holds'} text."
    message += " No dates were recognised, so the rows have no clock." if lost_clock else ""
    account.note("text_columns", len(names), message, warning=lost_clock)
