"""A list of tags with their descriptions and units, as a historian or a spreadsheet gives it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.edits import with_description
from engine.data.recipe import Recipe
from engine.data.roles import guess_target, with_target
from engine.importing.dataset import Dataset, name_key
from engine.importing.small_tables import Table
from engine.plant.measures import standard_unit

_DESCRIPTION_HEADERS = "description descriptor desc comment text 描述 说明 点描述 测点描述"
_UNIT_HEADERS = "unit units engunit engunits engineeringunits eu uom 单位 工程单位"
_HEADER_ROWS = 5  # A title may stand above the header.

Row = Sequence[str]


@dataclass(frozen=True)
class TagList:
    """The (description, unit) of each of the project's tags that the list names."""

    words: dict[str, tuple[str, str]]
    unmatched_rows: int

    def report(self, recipe: Recipe) -> str:
        absent = [name for name in recipe.names if name not in self.words and recipe.formula(name) is None]
        sentences = [f"The list describes {counted(len(self.words), 'tag')}."]
        if absent:
            sentences.append(f"It does not name {quoted(absent, 4)}.")
        if self.unmatched_rows:
            sentences.append(f"{counted(self.unmatched_rows, 'row names', 'rows name')} no tag of this data.")
        return " ".join(sentences)


def read_tag_list(table: Table, recipe: Recipe) -> TagList:
    """From a table read without a header. Columns are known by their headers, or by what they hold."""
    names = {name_key(name): name for name in recipe.names}
    columns = list(range(len(table.header)))
    name_column = _most(table.rows, columns, lambda cell: name_key(cell) in names)
    if name_column is None:
        raise InputError(
            f"None of the tags, such as {quoted(recipe.names[:2])}, is named in {table.source}. "
            "A tag list has a row per tag, with its name, description and unit."
        )
    columns.remove(name_column)
    rows = [row for row in table.rows if name_key(row[name_column]) in names]
    others = [row for row in table.rows if name_key(row[name_column]) not in names]
    unit_column = _headed(others, columns, _UNIT_HEADERS)
    description_column = _headed(others, columns, _DESCRIPTION_HEADERS)
    headers = int(unit_column is not None or description_column is not None)
    if unit_column is None:
        unit_column = _most(
            rows, [c for c in columns if c != description_column], lambda cell: bool(standard_unit(cell))
        )
    if description_column is None:
        description_column = _most(rows, [column for column in columns if column != unit_column], _wordiness)
    if unit_column is None and description_column is None:
        raise InputError(f"There is neither a description nor a unit beside the tags in {table.source}.")

    def cell(row: Row, column: int | None) -> str:
        return "" if column is None or row[column] == "-" else row[column]

    words: dict[str, tuple[str, str]] = {}
    for row in rows:
        name = row[name_column] if row[name_column] in recipe.names else names[name_key(row[name_column])]
        found = cell(row, description_column), cell(row, unit_column)
        if words.setdefault(name, found) != found:
            raise InputError(
                f"'{name}' is described twice, and differently, in {table.source}. Remove one of its rows."
            )
    return TagList(words, len(others) - headers)


def with_tag_list(dataset: Dataset, recipe: Recipe, tag_list: TagList) -> Recipe:
    """Describe the tags, and guess again what was not chosen by hand. An empty cell changes nothing."""
    for name, (description, unit) in tag_list.words.items():
        tag = recipe.tag(name)
        recipe = with_description(dataset, recipe, name, description or tag.description, unit or tag.unit)
    target = None if recipe.target else guess_target(recipe.tags)
    return with_target(dataset, recipe, target) if target else recipe


def _headed(rows: Sequence[Row], columns: Sequence[int], headers: str) -> int | None:
    places = {
        name_key(row[c]).replace(".", ""): c
        for row in reversed(rows[:_HEADER_ROWS])
        for c in reversed(columns)
    }
    return next((places[header] for header in headers.split() if header in places), None)


def _most(rows: Sequence[Row], columns: Sequence[int], score: Callable[[str], float]) -> int | None:
    totals = {column: sum(score(row[column]) for row in rows) for column in columns}
    return max(totals, key=totals.__getitem__) if any(totals.values()) else None


def _wordiness(cell: str) -> float:
    """Descriptions are words; addresses, paths and numbers are not."""
    return sum(1 if word.isascii() else len(word) / 2 for word in cell.split() if word.isalpha())
