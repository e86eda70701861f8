"""Finding plants' values on a sheet, whether the indicators head its columns or name its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from engine.audit.index import Indicator
from engine.audit.index_columns import field_of
from engine.audit.plants.entries import parse_entry
from engine.audit.plants.headings import (
    ASIDE,
    WHOLE_PLANT,
    YEAR_IN_TEXT,
    Heading,
    IndicatorNames,
    heading_of,
    heading_texts,
    is_period,
    is_total,
    without_year,
)
from engine.audit.tables import is_blank, unit_key
from engine.core.errors import InputError
from engine.core.text import listed
from engine.importing.cell_text import SUMMARY, UNIT
from engine.importing.dataset import name_key
from engine.importing.numbers import number_readings
from engine.importing.small_tables import Table

Place = tuple[int, int]

_HEADER_WITHIN = 50


@dataclass
class Record:
    """The values of one plant, unit or expert in one year: a row, or a column."""

    line: str
    """The row's number or the column's letter."""
    texts: dict[Heading, str]
    places: dict[Heading, Place]
    values: list[tuple[Indicator, Place]] = field(default_factory=list)


@dataclass
class Layout:
    sheet: Table
    top: int
    """The rows above are titles."""
    lines: str
    """What a record is: 'rows' or 'columns'."""
    indicators: list[Indicator] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The headings that name nothing in the audit."""
    notes: list[str] = field(default_factory=list)


class Finder(IndicatorNames):
    def layout(self, sheet: Table, header_row: int | None = None) -> Layout:
        """Without indicators where the sheet names none."""

        def count(texts: Sequence[str]) -> int:
            return len({found[0].key for text in texts if text[:1] and (found := self.dated(text))})

        rows = sheet.rows[:_HEADER_WITHIN]
        top = max(
            range(len(rows)),
            key=lambda at: (count(rows[at]), sum(heading_of(t) is not None for t in rows[at] if t)),
        )
        if header_row and header_row <= len(sheet.rows):
            top = header_row - 1
        # Most cells are numbers, and passing over those at once keeps a long table quick.
        words = (
            [text for text in texts if not text.replace(".", "", 1).isdigit()]
            for texts in zip(*sheet.rows, strict=True)
        )
        down = list(map(count, words))
        left = down.index(max(down))
        labelled = any(field_of(row[left]) == "indicator" for row in rows)
        if down[left] > count(sheet.rows[top]) or (labelled and down[left] == count(sheet.rows[top]) == 1):
            return self._as_rows(sheet, left)
        return self._as_columns(sheet, top)

    def _as_columns(self, sheet: Table, top: int) -> Layout:
        layout = Layout(sheet, top, "rows")
        columns: dict[int, Indicator] = {}
        fields: dict[Heading, int] = {}
        # Under a row of criteria, 'Plant' and 'Year' stand one row higher.
        texts = [
            sheet.spanned(top, at) or (sheet.rows[top - 1][at] if top else "")
            for at in range(len(sheet.header))
        ]
        body = [
            at
            for at in range(top + 1, len(sheet.rows))
            if any(sheet.rows[at]) and sheet.rows[at] != sheet.rows[top]
        ]
        others = []
        heads, years, body = self._column_years(sheet, top, body)
        for at, text in enumerate(texts):
            if found := self.named(heads[at]):
                if any(item == found[0] and years.get(own) == years.get(at) for own, item in columns.items()):
                    raise InputError(f"'{found[0].name}' has two columns in {sheet.source}. Delete one.")
                _check_unit(sheet, *found)
                columns[at] = found[0]
            elif not (heading := heading_of(text)) or fields.setdefault(heading, at) != at:
                others.append(at)
        if body and _is_unit_row(sheet.rows[body[0]], columns):
            for at, item in columns.items():
                _check_unit(sheet, item, sheet.rows[body[0]][at].strip("()[]-"))
            body = body[1:]
        filled = [row for row in body if any(not is_blank(sheet.rows[row][at]) for at in columns)]
        _guess_fields(
            sheet, filled, fields, [at for at in others if not ASIDE.fullmatch(name_key(texts[at]))], others
        )
        layout.indicators = list(dict.fromkeys(columns.values()))
        layout.unknown = [texts[at] for at in others if sheet.rows[top][at] and at not in fields.values()]
        layout.records = list(_row_records(layout, body, fields, columns)) if columns else []
        if not fields.keys() - {Heading.SOURCE, Heading.OVERALL_MARK} and len(layout.records) > 1:
            layout.notes.append(f"{sheet.source} names no plants, so each is called after its row.")
            for record in layout.records:
                record.texts[Heading.PLANT] = f"Row {record.line}"
        if years:
            layout.records = [own for record in layout.records for own in _by_year(record, years)]
        return layout

    def _column_years(
        self, sheet: Table, top: int, body: list[int]
    ) -> tuple[list[str], dict[int, str], list[int]]:
        """The headings, the columns' years, and the rows of values, where years stand side by side.

        A year may stand in the heading, below it or above it.
        """
        heads = list(sheet.rows[top])
        if any(heading_of(text) is Heading.YEAR for text in heads):
            return heads, {}, body

        def years_in(texts: Sequence[str], names: Sequence[str]) -> dict[int, str]:
            own = {at: text for at, text in enumerate(texts) if text and self.named(names[at])}
            return own if all(map(is_period, own.values())) and len(set(own.values())) > 1 else {}

        if years := {at: year for at, own in enumerate(heads) if (year := self.year_in(own))}:
            return (
                [without_year(own) if at in years else own for at, own in enumerate(heads)],
                years,
                body,
            )
        carried = _carried(heads)
        # Values such as 2010 and 2035 are told from years by the plant's name in front of them.
        if body and not sheet.rows[body[0]][0] and (years := years_in(sheet.rows[body[0]], carried)):
            return [carried[at] if at in years else own for at, own in enumerate(heads)], years, body[1:]
        return heads, years_in(_carried(sheet.rows[top - 1]), heads) if top else {}, body

    def _as_rows(self, sheet: Table, left: int) -> Layout:
        named = {
            at: found for at, row in enumerate(sheet.rows) if (found := self.named(sheet.spanned(at, left)))
        }
        first, width = min(named), len(sheet.header)
        labelled = {
            heading: at
            for at, row in enumerate(sheet.rows)
            if at not in named and (heading := heading_of(row[left])) and any(row[left + 1 :])
        }
        above = [
            at for at in range(first) if any(sheet.rows[at][left + 1 :]) and not _is_detail(sheet.rows[at])
        ]
        stated = [
            at for at in above if field_of(sheet.rows[at][left]) in ("indicator", "subcriterion", "name")
        ]
        tiers = [
            at
            for at in above
            if at not in labelled.values()
            and self._is_tier(sheet.rows[at], left, at in stated, at > min(stated, default=first))
        ]
        top = min([*tiers, *labelled.values(), first])
        layout = Layout(sheet, top, "columns", list(dict.fromkeys(item for item, _ in named.values())))
        rest = (
            sheet.rows[at]
            for at in range(first, len(sheet.rows))
            if at not in named and at not in labelled.values()
        )
        layout.unknown = [
            row[left]
            for row in rest
            if row[left]
            and any(row[left + 1 :])
            and not SUMMARY.fullmatch(row[left])
            and not field_of(row[left])
        ]

        fields: dict[Heading, int] = {}
        columns, units = [], None
        for at in (at for at in range(width) if at != left):
            heads = [text for row in tiers if (text := sheet.spanned(row, at))]
            if any(field_of(text) == "unit" for text in heads):
                units = at
            elif heading := next(filter(None, map(heading_of, heads)), None):
                fields.setdefault(heading, at)
            elif at > left and not any(field_of(text) or ASIDE.fullmatch(name_key(text)) for text in heads):
                totals = any(map(is_total, heads)) and not labelled.keys() & {
                    Heading.CLASS,
                    Heading.OUTPUT,
                }
                if not totals and any(_is_value(sheet, row, at, item) for row, (item, _) in named.items()):
                    columns.append(at)
                else:
                    layout.unknown += heads[-1:]
        for row, (item, unit) in named.items():
            _check_unit(sheet, item, unit or ("" if units is None else sheet.spanned(row, units)))

        records: dict[tuple[object, ...], Record] = {}
        carried: dict[int, str] = {}
        for at in columns:
            places = {heading: (row, at) for heading, row in labelled.items()}
            # A plant's name stands once over the columns of its years.
            for row in (*tiers, *labelled.values()):
                spans = len(tiers) + len(labelled) > 1 and (
                    row in tiers[:-1] or row == labelled.get(Heading.PLANT) or row == top
                )
                carried[row] = sheet.spanned(row, at) or (carried.get(row, "") if spans else "")
            texts = heading_texts(
                [carried[row] for row in tiers], bool(labelled.keys() & {Heading.CLASS, Heading.OUTPUT})
            )
            texts |= {heading: carried[row] for heading, row in labelled.items()}
            for row, (item, _) in named.items():
                for heading, column in fields.items():
                    texts[heading] = sheet.spanned(row, column) or (
                        "" if heading is Heading.SOURCE else texts.get(heading, "")
                    )
                own = places | {heading: (row, column) for heading, column in fields.items()}
                record = Record(sheet.column_letters[at], dict(texts), own)
                records.setdefault((at, *texts.values()), record).values.append(
                    (item, sheet.merged.get((row, at), (row, at)))
                )
        layout.records = list(records.values())
        return layout

    @staticmethod
    def _is_tier(row: Sequence[str], left: int, stated: bool, under_header: bool) -> bool:
        """Whether the row heads the columns. A criterion's row or an unknown indicator's does not."""
        return (
            stated
            or not row[left]
            or not (
                under_header
                or any(number_readings(t) and not YEAR_IN_TEXT.fullmatch(t) for t in row[left + 1 :])
            )
        )


def _carried(texts: Sequence[str]) -> list[str]:
    """A heading holds for the empty cells to its right."""
    return list(accumulate(texts, lambda before, text: text or before, initial=""))[1:]


def _by_year(record: Record, years: dict[int, str]) -> Iterator[Record]:
    """A column without a year holds for all."""
    for year in dict.fromkeys(years.values()):
        values = [(item, place) for item, place in record.values if years.get(place[1], year) == year]
        yield Record(record.line, record.texts | {Heading.YEAR: year}, record.places, values)


def _is_detail(row: Sequence[str]) -> bool:
    """A line such as 'Prepared by: | Li' above the table."""
    return next(filter(None, row), "").endswith((":", "："))


def _guess_fields(
    sheet: Table, rows: list[int], fields: dict[Heading, int], plain: list[int], others: list[int]
) -> None:
    """Find the years and the plants by what their columns hold, where no heading tells."""

    def texts(column: int) -> list[str]:
        return [text for row in rows if (text := sheet.rows[row][column]) and not SUMMARY.fullmatch(text)]

    if Heading.YEAR not in fields:
        for at in plain:
            if texts(at) and all(map(is_period, texts(at))):
                fields[Heading.YEAR] = at
                break
    if Heading.PLANT in fields:
        return
    free = [at for at in plain if at not in fields.values() and rows and sheet.spanned(rows[0], at)]
    worded = [at for at in free if not all(number_readings(text) or is_blank(text) for text in texts(at))]
    within = [at for heading, at in fields.items() if heading in (Heading.YEAR, Heading.UNIT, Heading.EXPERT)]

    def kinds(*columns: int) -> int:
        return len({tuple(sheet.spanned(row, at) for at in (*within, *columns)) for row in rows})

    # Numbers name the plants only where nothing else tells the rows apart.
    numbered = [at for at in others if at not in fields.values() and kinds(at) > kinds()][:1]
    if candidates := worded or numbered:
        fields[Heading.PLANT] = max(candidates, key=kinds)
    elif Heading.UNIT in fields and not fields.keys() & {Heading.CLASS, Heading.OUTPUT}:
        fields[Heading.PLANT] = fields.pop(Heading.UNIT)


def _row_records(
    layout: Layout, body: list[int], fields: dict[Heading, int], columns: dict[int, Indicator]
) -> Iterator[Record]:
    sheet, skipped, nameless = layout.sheet, [], []
    above: dict[Heading, str] = {}
    for row in body:
        texts = {heading: sheet.spanned(row, at) for heading, at in fields.items()}
        name, when = texts.get(Heading.PLANT, ""), texts.get(Heading.YEAR, "")
        has_values = any(sheet.rows[row][at].strip("-") for at in columns)
        first = next(filter(None, sheet.rows[row]))
        whole_plant = WHOLE_PLANT.fullmatch(name_key(texts.get(Heading.UNIT, "")))
        undated_total = Heading.YEAR in fields and not when and SUMMARY.fullmatch(name)
        totals = (undated_total or any(map(is_total, (name, when, first)))) and not whole_plant
        describes_plants = (
            not when and (field_of(name) or ASIDE.fullmatch(name_key(name))) and not name[-1:].isdigit()
        )
        if totals or describes_plants or not (has_values or YEAR_IN_TEXT.fullmatch(when)):
            skipped.append(str(row + 1))
            continue
        if whole_plant:
            texts[Heading.UNIT] = texts[Heading.CLASS] = ""
        if Heading.PLANT in fields and not name:
            texts[Heading.PLANT] = above.get(Heading.PLANT, "")
            nameless.append(str(row + 1))
        # A year is written only on the first row of its experts or units.
        if (
            Heading.YEAR in above
            and not (when or name)
            and fields.keys() & {Heading.EXPERT, Heading.UNIT, Heading.CLASS}
        ):
            texts[Heading.YEAR] = above[Heading.YEAR]
        above = texts
        values = [(item, sheet.merged.get((row, at), (row, at))) for at, item in columns.items()]
        yield Record(str(row + 1), texts, {heading: (row, at) for heading, at in fields.items()}, values)
    if nameless:
        layout.notes.append(
            f"Given to the plant above, as it names none: row {listed(nameless)} of {sheet.source}."
        )
    if skipped:
        layout.notes.append(f"Left out as totals or notes: row {listed(skipped)} of {sheet.source}.")


def _is_value(sheet: Table, row: int, column: int, indicator: Indicator) -> bool:
    try:
        return parse_entry(sheet.cells[row][column], indicator, sheet.decimal or ".").number >= 0
    except InputError:
        return False


def _is_unit_row(row: Sequence[str], columns: dict[int, Indicator]) -> bool:
    texts = [(text, item) for at, item in columns.items() if not is_blank(text := row[at].strip("()[]"))]
    units = sum(bool(UNIT.fullmatch(text)) or unit_key(text) == unit_key(item.unit) for text, item in texts)
    return 2 * units > len(texts) and not any(number_readings(text) for text, _ in texts)


def _check_unit(sheet: Table, indicator: Indicator, unit: str) -> None:
    if not is_blank(unit) and indicator.unit and unit_key(unit) != unit_key(indicator.unit):
        raise InputError(
            f"'{indicator.name}' is in {unit} in {sheet.source}, but in {indicator.unit} in the audit. "
            "Convert the values, or correct the unit."
        )
