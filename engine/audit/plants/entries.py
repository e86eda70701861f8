"""An indicator's entry as the text of one cell, typed, pasted or read from a file."""

import re
from dataclasses import replace
from math import isnan

from engine.audit.audit import MISSING, YEARS, Entry, Mark
from engine.audit.index import LEVEL_MARKS, LEVEL_NAMES, NO_LEVEL, Indicator, Kind
from engine.audit.tables import is_blank, unit_key, yes_or_no
from engine.core.errors import InputError
from engine.core.text import listed
from engine.importing.dataset import name_key
from engine.importing.numbers import Cell, number_readings, parse_number

BANDS = {"worst": 0.1, "worse": 0.3, "general": 0.5, "better": 0.7, "excellent": 0.9}
"""The five bands of a qualitative mark, each 0.2 wide, and the mark that its word stands for."""
NOT_APPLICABLE = "n/a"

_NOT_APPLICABLE = set(
    map(name_key, (NOT_APPLICABLE, "na", "n.a.", "n.a", "not applicable", "不适用", "不涉及"))
)
_OTHER_BANDS = {
    "worst": "verypoor verybad 很差 极差",
    "worse": "poor bad 差 较差",
    "general": "fair average medium 中 中等 一般",
    "better": "good 良 良好 较好 好",
    "excellent": "verygood 优 优秀 很好",
}
_BAND_WORDS = BANDS | {word: BANDS[band] for band, words in _OTHER_BANDS.items() for word in words.split()}
_LEVEL = re.compile(r"(?:level|grade|class|符合|达到|满足)?(i{1,3}|[123一二三])级?(?:基准值|水平)?")
_BELOW_LEVELS = re.compile(r"below(level)?(iii|3)|(低于|未达到?|不满足)(iii|3|三)级?")
_NOT_DETECTED = re.compile(r"未检出|低于检出限|n\.?d\.?|notdetected|bdl|<(lod|loq|dl|mdl)")
# Nearly every cell of a long table, which is then read without asking what else it could be.
_PLAIN = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")
_BOUND = re.compile(r"\s*(?:([<＜≤⩽≦])|([>＞≥⩾≧]))=?(.*)")
_PART_OF_YEAR = re.compile(
    r"(?<![a-z])([hqs][1-4](?!\d)|[1-4][hq](?![a-z])|half|quarter)|[上下]半年|季度|^\d{4}年\d+(-\d+)?月$",
    re.IGNORECASE,
)

# A mean over experts or units is shown with no more digits than values are reported with.
_DIGITS, _MARK_DECIMALS = 6, 3

# A letter or a sign such as %, but not the e of an exponent.
_UNIT_START = re.compile(r"(?![eE][+-]?\d)[^\W\d_]|[%％‰°℃]")


def band_of(mark: float) -> str:
    """The word for a mark. One on a border belongs to the upper band."""
    return list(BANDS)[min(max(int(round(mark * len(BANDS), 9)), 0), len(BANDS) - 1)]


def parse_entry(cell: Cell, indicator: Indicator, decimal: str | None = None) -> Entry:
    """A number, nothing or 'n/a'; for a qualitative indicator also marks, as in 'Li: better; Wu: 0.8'."""
    if not isinstance(cell, str):
        if indicator.kind in (Kind.YES_NO, Kind.LEVEL):
            return Entry(parse_value(f"{cell:g}", indicator))
        return Entry(parse_number(cell))
    if decimal == "." and indicator.kind.is_measured and _PLAIN.fullmatch(cell):
        return Entry(float(cell))
    if name_key(cell) in _NOT_APPLICABLE:
        return Entry(applicable=False)
    if is_blank(cell):
        return MISSING
    if indicator.kind is Kind.LOWER and _NOT_DETECTED.fullmatch(name_key(cell)):
        return Entry(0.0, written=cell.strip())
    # A bound on the good side is taken at its worst. One on the bad side says nothing that can be scored.
    if (bound := _BOUND.fullmatch(cell)) and indicator.kind is (Kind.LOWER if bound[1] else Kind.HIGHER):
        return Entry(parse_value(bound[3], indicator, decimal), written=cell.strip())
    if indicator.kind is not Kind.QUALITATIVE:
        return Entry(parse_value(cell, indicator, decimal))
    parts = [re.split("[:：]", part) for part in re.split("[;；]", cell) if part.strip()]
    marks = tuple(
        Mark(parse_value(mark, indicator, decimal), ":".join(name).strip()) for *name, mark in parts
    )
    if len(marks) == 1 and not marks[0].expert:
        return Entry(marks[0].value)
    return Entry(marks=checked_marks(marks))


def checked_marks(marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
    """Refuses a mark outside 0 to 1, which a mean could hide, and an expert who marks twice."""
    experts = [name_key(mark.expert) for mark in marks]
    for mark, expert in zip(marks, experts, strict=True):
        if not 0 <= mark.value <= 1:
            raise InputError(f"{mark.value:g} is not a mark. Give a number from 0 to 1, or a band's word.")
        if expert and experts.count(expert) > 1:
            raise InputError(f"'{mark.expert}' has given two marks. Keep one.")
    return marks


def parse_value(text: str, indicator: Indicator, decimal: str | None = None) -> float:
    """A number, which the indicator's unit may follow, or a word that stands for a mark."""
    refusal = InputError(
        f"'{text.strip()}' is no value for '{indicator.name}'. Give {expected_text(indicator)}, "
        "or nothing if it is missing."
    )
    if not indicator.kind.is_measured and (mark := _worded_mark(name_key(text), indicator)) is not None:
        return mark
    if indicator.kind in (Kind.YES_NO, Kind.LEVEL):
        raise refusal
    start = _UNIT_START.search(text)
    bare, unit = (text[: start.start()], text[start.start() :]) if start else (text, "")
    value, unit, own_unit = parse_number(bare, decimal), unit_key(unit), unit_key(indicator.unit)
    if value is not None and (unit in ("", own_unit) or (unit == "%" and "%" in own_unit)):
        return value
    if value is not None and unit == "%" and not own_unit:
        # Excel holds 85% as 0.85, but the indicator's own thresholds may count to 100.
        return value if max(indicator.thresholds, default=0) > 1 else value / 100
    raise refusal


def _worded_mark(word: str, indicator: Indicator) -> float | None:
    answer, level = yes_or_no(word), _LEVEL.fullmatch(word)
    if indicator.kind is Kind.QUALITATIVE:
        return _BAND_WORDS.get(word, None if answer is None or word.isdigit() else float(answer))
    if indicator.kind is Kind.YES_NO:
        # Its one requirement is that of every level, so reaching any level is meeting it.
        return float(answer) if answer is not None else 1.0 if level and not word.isdigit() else None
    if level:
        return LEVEL_MARKS[
            next(at for at, own in enumerate(("i 1 一", "ii 2 二", "iii 3 三")) if level[1] in own.split())
        ]
    if answer is False or _BELOW_LEVELS.fullmatch(word):
        return 0.0
    worded = zip(map(name_key, indicator.wording), LEVEL_MARKS, strict=False)
    return next((mark for words, mark in worded if words == word), None)


def expected_text(indicator: Indicator) -> str:
    """What a cell of this indicator takes."""
    return {
        Kind.QUALITATIVE: f"a mark from 0 to 1 or one of {listed(BANDS)}",
        Kind.YES_NO: "'yes' or 'no'",
        Kind.LEVEL: f"the level that is reached: I, II, III or '{NO_LEVEL}'",
    }.get(indicator.kind, f"a number in {indicator.unit}" if indicator.unit else "a number")


def value_text(value: float, indicator: Indicator, digits: int = _DIGITS) -> str:
    """A value for people: a number, or the word that it stands for."""
    if isnan(value):
        return ""
    if indicator.kind is Kind.YES_NO:
        return "yes" if value >= 1 else "no"
    if indicator.kind is Kind.LEVEL:
        return next(
            (
                name
                for name, mark in zip(LEVEL_NAMES, LEVEL_MARKS, strict=False)
                if round(value - mark, 9) >= 0
            ),
            NO_LEVEL,
        )
    if not indicator.kind.is_measured and digits == _DIGITS:
        return f"{round(value, _MARK_DECIMALS):g}"
    return f"{float(f'{value:.{digits}g}'):.15g}"


def shown_text(entry: Entry, indicator: Indicator) -> str:
    return entry.written or (value_text(entry.number, indicator) if entry.applicable else NOT_APPLICABLE)


def is_part_of_year(text: str) -> bool:
    """True for '2025H1', 'Q3 2024' and '2024-06', but not for the financial year '2011-12'."""
    if month := re.fullmatch(r"(\d{4})[-/](\d\d?)", text):
        return int(month[2]) != (int(month[1]) + 1) % 100
    return bool(_PART_OF_YEAR.search(text) and re.search(r"(?<!\d)(19|20)\d\d", text))


def parse_year(cell: Cell) -> int:
    """The year in 2024, '2024年', 'FY 2024', '2024/25' or a date."""
    if isinstance(cell, str):
        if is_part_of_year(cell):
            raise InputError(
                f"'{cell}' is part of a year, and an audit compares whole years. Give the year's value, or "
                "audit the part under a plant name of its own."
            )
        found = [*number_readings(cell).values(), *map(float, re.findall(r"(?<!\d)\d{4}(?!\d)", cell))]
    else:
        found = [cell]
    for number in found:
        if number.is_integer() and int(number) in YEARS:
            return int(number)
    shown = cell if isinstance(cell, str) else f"{cell:g}"
    fault = f"'{shown}' is not a year" if shown else "there is no year"
    raise InputError(f"{fault}. Give it with four digits, such as 2024.")


def parse_overall_mark(cell: Cell, decimal: str | None = None) -> float | None:
    if isinstance(cell, str) and (is_blank(cell) or name_key(cell) in _NOT_APPLICABLE):
        return None
    mark = parse_number(cell, decimal)
    if mark is None or mark < 0:
        raise InputError(f"'{cell}' is not an overall mark. Give a number of zero or more, or nothing.")
    return mark


def parse_output(cell: Cell, decimal: str | None = None) -> float | None:
    if isinstance(cell, str) and is_blank(cell):
        return None
    output = parse_number(cell, decimal)
    if output is None or output <= 0:
        raise InputError(
            f"'{cell}' is no output. Give a number above zero, or leave out a unit that stood idle."
        )
    return output


def entry_text(entry: Entry, indicator: Indicator) -> str:
    """The text that `parse_entry` turns into this entry again, without its source."""
    if not entry.applicable:
        return NOT_APPLICABLE
    if entry.marks:
        return "; ".join(f"{mark.expert}: {mark.value:g}".removeprefix(": ") for mark in entry.marks)
    return entry.written or value_text(entry.number, indicator, 15)


def with_mark(entry: Entry, expert: str, value: float | None) -> Entry:
    """With this expert's mark set, or withdrawn for None. A lone unnamed value gives way to named marks."""
    new = () if value is None else (Mark(value, expert),)
    old = [at for at, mark in enumerate(entry.marks) if name_key(mark.expert) == name_key(expert)]
    if not old and not new:
        return entry
    at = old[0] if old else len(entry.marks)
    marks = checked_marks((*entry.marks[:at], *new, *entry.marks[at + 1 :]))
    return replace(entry, value=None, marks=marks, applicable=True, written="")
