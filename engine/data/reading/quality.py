"""Quality flags, which say that a number is not to be trusted."""

from dataclasses import replace

import numpy as np

from engine.core.text import quoted
from engine.data.dataset import name_key
from engine.data.reading.account import Account
from engine.data.reading.columns import RawColumn
from engine.data.reading.options import Ambiguous, ImportOptions, Question
from engine.data.reading.words import (
    BAD_FLAG,
    FLAG_SUFFIX,
    GOOD_FLAG,
    INVALIDITY_NAME,
    QUALITY_NAME,
    SWITCH_STATES,
    VALIDITY_NAME,
)

_OPC_GOOD = range(192, 256)
_OPC_CODES = {*range(0, 32, 4), *range(64, 92, 4), *_OPC_GOOD}
_MOST_FLAGS = 30
_USUAL_SHARE = 0.8


def holds_flags(column: RawColumn, *, beside_values: bool) -> bool:
    """Whether a column holds flags rather than a tag, such as 'Coal quality' or 'Mill A status'.

    `beside_values` says that the table's layout leaves no other meaning for a column of this name.
    """
    words = column.word_counts()
    flags = sum(
        count for word, count in words.items() if GOOD_FLAG.fullmatch(word) or BAD_FLAG.fullmatch(word)
    )
    if any(word.lower().startswith("good") for word in words) and 2 * flags > column.filled().sum():
        # 'Coal quality' may be good, fair or poor.
        return (
            beside_values or flags == sum(words.values()) or bool(FLAG_SUFFIX.fullmatch(column.heading.name))
        )
    if not QUALITY_NAME.search(column.heading.name):
        return False
    numbers = set(np.unique(column.values[column.numbers()])[: _MOST_FLAGS + 1].tolist())
    if beside_values or FLAG_SUFFIX.fullmatch(column.heading.name):
        return len(numbers) <= _MOST_FLAGS and all(number.is_integer() for number in numbers)
    # Under 'Status', 'Normal' and 'Start-up' are no flags, but 'OK' and 'Bad' are.
    return (192 in numbers and numbers <= _OPC_CODES) or 0 < flags == column.filled().sum()


def names_flags_of(flags: RawColumn, values: RawColumn, *, any_suffix: bool = False) -> bool:
    """Whether `flags` is named 'NOx quality' after `values`. 'Mill A status' may well be a tag."""
    name, own = name_key(flags.heading.name), name_key(values.heading.name)
    suffix = name.removeprefix(own).strip("_.-()")
    return suffix != name and bool((QUALITY_NAME if any_suffix else FLAG_SUFFIX).match(suffix))


def apply_flags(
    columns: list[RawColumn], flags: RawColumn, options: ImportOptions, account: Account
) -> list[RawColumn]:
    """The columns with each flagged number replaced by a word that names its flag."""
    codes, labels = flags.labels()
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    uses = {label: int(count) for label, count in zip(labels, counts, strict=True) if count}
    if options.good_quality is None:
        good = _good_flags(flags.heading.name, uses, len(codes), account)
    else:
        chosen = {name_key(flag) for flag in options.good_quality.split(",")}
        good = {label for label in uses if name_key(label) in chosen}
    account.found = replace(
        account.found, quality_column=flags.index + 1, good_quality=",".join(sorted(good))
    )
    meaning = f"{quoted(sorted(good))} marks a good value" if good else "every flag marks a bad value"
    account.note("quality", 1, f"'{flags.heading.name}' holds quality flags: {meaning}.")
    bad = np.array([*(label not in good for label in labels), False])[codes]
    marked = []
    for column in columns:
        rows = bad & column.filled()
        marked.append(
            replace(
                column,
                values=np.where(rows, np.nan, column.values),
                codes=np.where(rows, codes + len(column.words), column.codes).astype(np.int32),
                words=(*column.words, *(f"quality {label}" for label in labels)),
            )
            if rows.any()
            else column
        )
    return marked


def _good_flags(name: str, uses: dict[str, int], rows: int, account: Account) -> set[str]:
    """Conventions clash: 0 is bad in OPC DA and WinCC's validity, and good in OPC UA and Wonderware."""
    numbers = {flag: int(flag) for flag in uses if flag.isdecimal()}
    switches = {flag: SWITCH_STATES.get(flag.lower(), numbers.get(flag)) for flag in uses}
    if good := {flag for flag in uses if GOOD_FLAG.fullmatch(flag)}:
        return good
    if INVALIDITY_NAME.search(name):
        return {flag for flag, state in switches.items() if state == 0}
    if VALIDITY_NAME.search(name) and 1 in switches.values():
        return {flag for flag, state in switches.items() if state == 1}
    if good := {flag for flag, number in numbers.items() if number in _OPC_GOOD}:
        return good
    if all(map(BAD_FLAG.fullmatch, uses)) or 2 * sum(uses.values()) < rows:
        return set()  # Only the faulty values are flagged.
    usual = max(uses, key=lambda flag: uses[flag])
    if uses[usual] >= _USUAL_SHARE * sum(uses.values()) or usual == "100":
        return {usual}
    commonest = sorted(uses, key=lambda flag: -uses[flag])[:4]
    raise Ambiguous(
        Question(
            f"It is unclear which flag in column '{name}' of {account.source} marks a good value.",
            "good_quality",
            {flag: f"{flag} is good: {uses[flag]:,} of {rows:,} rows" for flag in commonest},
        )
    )
