"""Reading an index system from a table: an auditor's list of indicators, or a standard as it is printed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from math import isclose
from pathlib import Path

from engine.audit.index import ClassBenchmarks, Criterion, IndexSystem, Indicator, Kind, Subcriterion
from engine.audit.index_columns import LEVEL_COLUMNS, IndexColumns, field_of, find_index_columns
from engine.audit.tables import NO_OPTIONS, is_blank, refuse_mixed_percents, sheet_name, unstarred, yes_or_no
from engine.core.errors import InputError
from engine.importing.cell_text import SUMMARY, UNIT, split_unit
from engine.importing.dataset import name_key
from engine.importing.numbers import parse_number
from engine.importing.options import ImportOptions
from engine.importing.small_tables import Table, whole_sheets

INDEX_TITLE = "Index system"

_NO_LEVELS = (None,) * len(LEVEL_COLUMNS)
_KINDS = {
    Kind.HIGHER: r"(higher|high|more|larger)((is)?better)?|positive|benefit|beneficial|max(imi[sz]e)?|[+↑]"
    r"|\+?1|(正向?|效益型|极大型)(指标)?|越[大高]越[好优]",
    Kind.LOWER: r"(lower|low|less|smaller)((is)?better)?|negative|inverse|cost|non-?beneficial|min(imi[sz]e)?"
    r"|[-−↓]|-1|([逆负反]向?|成本型|极小型)(指标)?|越[小低]越[好优]",
    Kind.QUALITATIVE: r"qualitative|markedbyexperts|定性(指标)?",
    Kind.YES_NO: r"yes(or|/|-)?no|boolean|是/?否",
    Kind.LEVEL: r"level(inwords)?|等级",
}
_MEASURED = re.compile(r"|quantitative|定量(指标)?")
# What stands before or after a benchmark's number, and the sign that it means.
_SIGNS = {
    "≤": r"≤|⩽|≦|<=|=<|不(大于|高于|超过)|小于等于|atmost|max\.?|notmorethan",
    "≥": r"≥|⩾|≧|>=|不(小于|低于|少于)|大于等于|atleast|min\.?|notlessthan",
    "<": r"<|小于|低于",
    ">": r">|大于|高于",
}
_ZERO = re.compile(r"零排放|不外排|不得检出|zero(discharge)?")
_NOTE = re.compile(r"(备?注|说明|notes?\b|remarks?\b|source\b).*", re.IGNORECASE)
_VERSION = re.compile(
    r"(?:\b(?:version|edition)|版本)[:： ]*([\w.-]+)|(?<!\d)((?:19|20)\d\d)(?!\d)", re.IGNORECASE
)
_WEIGHED_NAME = re.compile(r"(.+?) ?[(（](?:权重|weight)?[:： ]*(0\.\d+|\d+(?=%))%?[)）]", re.IGNORECASE)
# Printed weights are rounded, so their sum may miss the whole by this share.
_SUM_TOLERANCE = 0.02


def read_index(path: Path, options: ImportOptions = NO_OPTIONS) -> IndexSystem:
    """A table may go on over several sheets that have the same columns."""
    sheets = [(sheet, find_index_columns(sheet)) for sheet in whole_sheets(path, options)]
    first, columns = max(sheets, key=lambda own: ("indicator" in own[1].fields, len(own[1].fields)))
    if "indicator" not in columns.fields or not columns.fields.keys() & {"kind", *LEVEL_COLUMNS}:
        raise InputError(
            f"{first.source} has no column "
            f"'{'kind' if 'indicator' in columns.fields else 'indicator'}'. An index "
            "system needs 'indicator', and 'kind' (higher, lower or qualitative) or benchmarks for "
            "levels I to III."
        )
    rows = [
        row
        for sheet, own in sheets
        if own.fields.keys() == columns.fields.keys()
        for row in _rows(sheet, own)
    ]
    criteria = _criteria(rows)
    if not criteria:
        raise InputError(f"There are no indicators in {first.source}. Give each a row under the header.")
    if "subcriterion_weight" not in columns.fields:
        criteria = list(map(_with_summed_subcriteria, criteria))
    titles = [" ".join(filter(None, row)) for row in first.rows[: columns.top]]
    name = max((title for title in titles if title != INDEX_TITLE), key=len, default="") or path.stem
    version = next(
        (found[1] or found[2] for text in (*titles, path.stem) if (found := _VERSION.search(text))), ""
    )
    try:
        return IndexSystem.of(
            criteria if "local_weight" in columns.fields else _with_summed_weights(criteria), name, version
        )
    except InputError as error:
        raise InputError(f"In '{path.name}': {error}") from error


def index_rows(index: IndexSystem) -> Iterator[list[str | float | None]]:
    """The rows under `HEADERS` from which `read_index` makes this system again."""
    for criterion in index.criteria:
        weights = {name_key(own.name): own.weight for own in criterion.subcriteria}
        for item in criterion.indicators:
            plain = [ClassBenchmarks("", item.levels)] if item.levels or not item.classes else []
            for own in (*plain, *item.classes):
                sign = "<" if item.kind is Kind.LOWER else ">"
                levels = [f"{sign}{v:.15g}" if at in item.exclusive else v for at, v in enumerate(own.levels)]
                yield [
                    *(
                        criterion.name,
                        item.subcriterion,
                        item.name,
                        own.unit_class,
                        item.unit,
                        item.kind.label,
                    ),
                    *(
                        criterion.weight,
                        weights.get(name_key(item.subcriterion)),
                        item.weight,
                        item.worst,
                        item.best,
                    ),
                    *(levels or item.wording or _NO_LEVELS),
                    *(item.limit, "yes" * item.restrictive, "yes" * item.optional, item.definition),
                ]


@dataclass(frozen=True)
class _Benchmark:
    text: str
    number: float | None = None
    sign: str = ""


@dataclass(frozen=True)
class _Row:
    """One line, with what it takes over from merged or empty cells above."""

    sheet: Table
    at: int
    columns: IndexColumns
    criterion: str = ""
    subcriterion: str = ""
    name: str = ""
    qualifiers: tuple[str, ...] = ()

    def own(self, field: str) -> str:
        return self.sheet.rows[self.at][self.columns.fields[field]] if field in self.columns.fields else ""

    def cell(self, field: str) -> tuple[int, int]:
        """Where the text is that shows in this field."""
        place = self.at, self.columns.fields[field]
        return self.sheet.merged.get(place, place)

    def text(self, field: str) -> str:
        """A cell that is merged from the left holds another field's text, except among the levels."""
        if field not in self.columns.fields:
            return ""
        row, column = self.cell(field)
        allowed = map(self.columns.fields.get, LEVEL_COLUMNS if field in LEVEL_COLUMNS else [field])
        return self.sheet.rows[row][column] if column in allowed else ""

    def where(self, field: str) -> str:
        return self.sheet.where(self.at, self.columns.fields.get(field, self.columns.fields["indicator"]))

    def number(self, field: str) -> float | None:
        if is_blank(text := self.text(field)):
            return None
        number = self.sheet.number(*self.cell(field), fractions=True)
        if number is None and (number := self._benchmark(text).number) is None:
            raise InputError(f"'{text}' in {self.where(field)} is not a number. Correct or clear it.")
        return number

    def flag(self, field: str) -> bool:
        text = self.text(field)
        answer = (
            False if is_blank(text) else True if unstarred(text).lower() in ("", "x") else yes_or_no(text)
        )
        if answer is None:
            raise InputError(
                f"'{text}' in {self.where(field)} is neither 'yes' nor 'no'. Give one, or clear it."
            )
        return answer

    def benchmarks(self) -> list[_Benchmark]:
        """All three or none. One that is merged or left empty is that of the level before, or else after."""
        given = {}
        for at, field in enumerate(LEVEL_COLUMNS):
            if not is_blank(text := self.text(field)):
                stored = self.sheet.cells[self.cell(field)[0]][self.cell(field)[1]]
                own = given[at] = (
                    self._benchmark(text) if isinstance(stored, str) else _Benchmark(text, stored)
                )
                if own.number is None and text[0] in "≤≥<>⩽⩾":
                    raise InputError(f"'{text}' in {self.where(field)} is not a number. Correct or clear it.")
        levels = range(len(LEVEL_COLUMNS)) if given else ()
        return [given[max((own for own in given if own <= at), default=min(given))] for at in levels]

    def _benchmark(self, text: str) -> _Benchmark:
        bare, sign = name_key(text), ""
        if _ZERO.fullmatch(bare):
            return _Benchmark(text, 0.0, "≤")
        if after := re.fullmatch(r"(.*?)及?以([上下内])", bare):
            bare, sign = after[1], "≥" if after[2] == "上" else "≤"
        for meaning, pattern in _SIGNS.items():
            if not sign and (before := re.match(pattern, bare)):
                bare, sign = bare[before.end() :], meaning
        bare = split_unit(bare.removesuffix(name_key(self.text("unit"))))[0]
        return _Benchmark(text, parse_number(bare, self.sheet.decimal), sign)


def _rows(sheet: Table, columns: IndexColumns) -> Iterator[_Row]:
    above, fields = _Row(sheet, 0, columns), columns.fields
    if "criterion" not in fields:
        above = replace(above, criterion=sheet_name(sheet) or "All indicators")
    named = [at for at in range(columns.first_row, len(sheet.rows)) if sheet.rows[at][fields["indicator"]]]
    for field in sorted(fields.keys() & {"weight", "criterion_weight"}):
        refuse_mixed_percents(sheet, fields[field], named)
    for at in range(columns.first_row, len(sheet.rows)):
        row, cells = _Row(sheet, at, columns), sheet.rows[at]
        first = next(filter(None, cells), "")
        described = any(row.own(field) for field in ("kind", *LEVEL_COLUMNS))
        repeated = sum(field_of(text) is not None for text in cells) >= len(LEVEL_COLUMNS) and any(
            cells == sheet.rows[header] for header in range(columns.top, columns.first_row)
        )
        is_aside = SUMMARY.fullmatch(first) or _NOTE.fullmatch(unstarred(first))
        is_units = at == columns.first_row and all(
            UNIT.fullmatch(t.strip("()[]")) for t in cells if not is_blank(t)
        )
        if repeated or not first or is_units or (is_aside and not (described and row.own("indicator"))):
            continue
        if cells[columns.width : columns.width + 1] and cells[columns.width].isdigit():
            raise InputError(
                f"The number in {sheet.where(at, columns.width)} has no header. If it belongs to the number "
                "before it, write that with a decimal point. Otherwise name the column."
            )
        criterion = row.text("criterion") or above.criterion
        subcriterion = row.text("subcriterion") or ("" if row.own("criterion") else above.subcriterion)
        qualifiers = [
            sheet.spanned(at, column) if sheet.merged.get((at, column), (at, column))[1] == column else ""
            for column in (*columns.qualifiers, *([fields["class"]] if "class" in fields else []))
        ]
        name = row.text("indicator")
        if not name and any(qualifiers):
            name, deepest = above.name, next(depth for depth, text in enumerate(qualifiers) if text)
            qualifiers[:deepest] = above.qualifiers[:deepest]
        elif not name and row.own("subcriterion") and described:
            name, subcriterion = subcriterion, ""
        if described and not name:
            raise InputError(f"There is no name in {row.where('indicator')}. Give the indicator one.")
        if name and not criterion:
            raise InputError(f"There is no criterion in {row.where('criterion')}. Give the indicator one.")
        above = _Row(
            sheet,
            at,
            columns,
            criterion,
            "" if is_blank(subcriterion) else subcriterion,
            name,
            tuple(qualifiers),
        )
        if name or row.own("criterion_weight") or row.own("subcriterion_weight"):
            yield above


def _criteria(rows: list[_Row]) -> list[Criterion]:
    criteria: dict[str, Criterion] = {}
    weights: dict[tuple[str, str], float] = {}
    for row in rows:
        weighed = None if "criterion_weight" in row.columns.fields else _WEIGHED_NAME.fullmatch(row.criterion)
        criteria.setdefault(name_key(row.criterion), Criterion("", weighed[1] if weighed else row.criterion))
        if weighed:
            weights[name_key(row.criterion), ""] = float(weighed[2])
        for field, name in (("criterion_weight", ""), ("subcriterion_weight", row.subcriterion)):
            weight, owner = (
                row.number(field) if name or field == "criterion_weight" else None,
                (name_key(row.criterion), name_key(name)),
            )
            if weight is not None and weights.setdefault(owner, weight) != weight:
                raise InputError(
                    f"'{name or row.criterion}' has a second weight in {row.where(field)}. Give it one."
                )
    found = [(own[0], _indicator(own)) for own in _by_indicator([row for row in rows if row.name])]
    sharing = defaultdict(list)
    for row, item in found:
        if item.weight:
            sharing[row.sheet.source, row.cell("weight")].append(item.name)
    for row, item in found:
        key = name_key(row.criterion)
        # Indicators under one merged weight, such as the coal use of wet-cooled and of air-cooled units,
        # share it. As a sub-criterion they keep it among them where one does not apply.
        if item.weight and (names := sharing[row.sheet.source, row.cell("weight")])[1:]:
            if not item.subcriterion:
                item = replace(item, subcriterion=" / ".join(names))
                weights[key, name_key(item.subcriterion)] = item.weight or 0
            item = replace(item, weight=(item.weight or 0) / len(names))
        subkey = name_key(item.subcriterion)
        old = criteria[key]
        is_new = subkey and all(name_key(own.name) != subkey for own in old.subcriteria)
        added = (Subcriterion("", item.subcriterion, weights.get((key, subkey))),) if is_new else ()
        criteria[key] = replace(old, indicators=(*old.indicators, item), subcriteria=old.subcriteria + added)
    return [replace(criterion, weight=weights.get((key, ""))) for key, criterion in criteria.items()]


def _by_indicator(rows: list[_Row]) -> Iterator[list[_Row]]:
    """The lines of each indicator: one, or one for each class of unit."""
    for _, grouped in groupby(rows, lambda row: (name_key(row.criterion), name_key(row.name))):
        lines = list(grouped)
        weighed_apart = "class" not in lines[0].columns.fields and all(line.own("weight") for line in lines)
        if weighed_apart or len(lines) == 1 or len({line.qualifiers for line in lines}) < len(lines):
            for line in lines:
                is_class = "class" in line.columns.fields
                yield [
                    line
                    if is_class
                    else replace(
                        line, name=" ".join(filter(None, (line.name, *line.qualifiers))), qualifiers=()
                    )
                ]
        else:
            yield lines


def _indicator(lines: list[_Row]) -> Indicator:
    row = lines[0]
    by_class = {" ".join(filter(None, line.qualifiers)): own for line in lines if (own := line.benchmarks())}
    printed = [benchmark for own in by_class.values() for benchmark in own]
    kind = _kind(row, list(by_class.values()))
    percent = any("%" in row.text(field) for field in ("worst", "best", "limit", *LEVEL_COLUMNS))
    name = " ".join(filter(None, map(unstarred, re.split(r"[*＊★](?= )", row.name))))
    item = Indicator(
        key="",
        name=name,
        kind=kind,
        unit=("" if is_blank(row.text("unit")) else row.text("unit"))
        or ("%" if percent and kind.is_measured else ""),
        definition=row.text("definition"),
        weight=row.number("weight"),
        worst=row.number("worst"),
        best=row.number("best"),
        limit=row.number("limit"),
        restrictive=name != row.name or row.flag("restrictive"),
        optional=row.flag("optional"),
        subcriterion=row.subcriterion,
    )
    if kind in (Kind.YES_NO, Kind.LEVEL):
        wording = (
            "; ".join(
                f"{unit_class}: {own[at].text}".removeprefix(": ") for unit_class, own in by_class.items()
            )
            for at in range(len(LEVEL_COLUMNS) if by_class else 0)
        )
        return replace(item, wording=tuple(wording))
    numbers = {key: tuple(b.number for b in own if b.number is not None) for key, own in by_class.items()}
    exclusive = {
        at % len(LEVEL_COLUMNS) for at, benchmark in enumerate(printed) if benchmark.sign in ("<", ">")
    }
    levels = numbers.pop("", ())
    classes = tuple(ClassBenchmarks(*own) for own in numbers.items())
    return replace(item, levels=levels, classes=classes, exclusive=tuple(sorted(exclusive)))


def _kind(row: _Row, benchmarks: list[list[_Benchmark]]) -> Kind:
    """As the table states it, or else as the benchmarks show it."""
    word, printed = name_key(row.text("kind")), [benchmark for own in benchmarks for benchmark in own]
    stated = next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, word)), None)
    if words := [benchmark.text for benchmark in printed if benchmark.number is None]:
        if stated and stated.is_measured:
            raise InputError(
                f"The benchmark '{words[0]}' of '{row.name}' in row {row.at + 1} of {row.sheet.source} "
                "is not a number. Correct it or the kind."
            )
        return (
            Kind.YES_NO
            if all(len(set(own)) == 1 for own in benchmarks) and stated is not Kind.LEVEL
            else Kind.LEVEL
        )
    shown = {Kind.LOWER if b.sign in "≤<" else Kind.HIGHER for b in printed if b.sign}
    if len(shown | ({stated} if stated and stated.is_measured else set())) > 1:
        raise InputError(
            f"The signs of the benchmarks of '{row.name}' in row {row.at + 1} of {row.sheet.source} "
            "contradict each other or its kind. Correct one."
        )
    if stated:
        return stated
    if printed and not shown:
        best, mildest = printed[0].number or 0, printed[len(LEVEL_COLUMNS) - 1].number or 0
        if best != mildest or best == 0 or (best == 100 and "%" in row.text("unit") + printed[0].text):
            shown = {Kind.LOWER if best < mildest or best == 0 else Kind.HIGHER}
    if shown and (_MEASURED.fullmatch(word) or is_blank(word)):
        return shown.pop()
    raise InputError(
        f"The kind of '{row.name}' in {row.where('kind')} is '{row.text('kind')}'. Give 'higher', 'lower', "
        "'qualitative', 'yes/no' or 'level', or write its benchmarks with ≤ or ≥."
    )


def _are_local(sums: list[float]) -> bool:
    """Weights that add up to 1, or to 100, under every item say nothing of those items."""
    return any(all(isclose(total, whole, rel_tol=_SUM_TOLERANCE) for total in sums) for whole in (1, 100))


def _with_summed_subcriteria(criterion: Criterion) -> Criterion:
    """Sub-criteria that only sort weighted indicators weigh as much as those do together."""
    sums = [sum(item.weight or 0 for item in criterion.under(own)) for own in criterion.subcriteria]
    typed = [item.weight for item in criterion.indicators]
    if None in typed or (_are_local(sums) and len(set(typed)) > 1):
        return criterion
    return replace(
        criterion,
        subcriteria=tuple(
            replace(own, weight=total) for own, total in zip(criterion.subcriteria, sums, strict=True)
        ),
    )


def _with_summed_weights(criteria: list[Criterion]) -> list[Criterion]:
    """Where all indicators have weights but no criterion has, they are global: criteria get their sums."""
    typed = all(item.weight is not None for criterion in criteria for item in criterion.children)
    sums = [sum(item.weight or 0 for item in criterion.children) for criterion in criteria]
    if not typed or any(criterion.weight is not None for criterion in criteria) or _are_local(sums):
        return criteria
    return [replace(criterion, weight=total) for criterion, total in zip(criteria, sums, strict=True)]
