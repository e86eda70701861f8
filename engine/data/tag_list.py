"""Reading a tag list: names with descriptions and units, or the whole description as it was saved."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from engine.core.errors import InputError
from engine.core.text import counted, quoted
from engine.data.recipe import Recipe
from engine.data.roles import guess_target, with_chosen_role, with_described, with_target
from engine.importing.cell_text import text_of
from engine.importing.dataset import Dataset, name_key
from engine.importing.small_tables import Table
from engine.importing.unit_marks import unit_mark
from engine.plant.aspects import aspect_choices, chosen, typed_values, values_of
from engine.plant.measures import standard_unit
from engine.plant.tag import Aspect, Role, Tag
from engine.plant.units import own_name, unit_key

COMMON = "common"
"""In place of a unit of the station: the tag belongs to all of them."""

BY_DEFAULT = "(default)"
"""After a role that the user did not choose, which therefore follows a correction of the description."""

HEADINGS = {
    "tag": "Tag",
    "description": "Description",
    "unit": "Unit",
    "plant_unit": "Unit of the station",
    **{aspect.value: aspect.capitalize() for aspect in Aspect},
    "role": "Role",
    "guessed": "Only guessed",
}
# As other programs head these columns, the surest first.
_OTHER_HEADINGS = {
    "description": "descriptor desc comment text 描述 说明 点描述 测点描述",
    "unit": "units engunit engunits engineeringunits eu uom 单位 工程单位",
    "plant_unit": "plantunit stationunit unitofstation 机组",
    "guessed": "guessed",
}
_MOST_PASSES = len(Aspect)  # Each aspect is proposed from those before it.
_HEADER_ROWS = 5  # A title may stand above the header.

Row = Sequence[str]


@dataclass(frozen=True)
class Entry:
    """What one row says of a tag. `cells` holds the filled cells by column, and `places` where they are."""

    name: str
    cells: dict[str, str]
    places: dict[str, str] = field(compare=False)

    @property
    def plant_unit(self) -> str:
        text = self.cells.get("plant_unit", "")
        return COMMON if name_key(text) == COMMON else text

    @property
    def role(self) -> Role | None:
        if "role" not in self.cells:
            return None
        with self.blaming("role"):
            text = self.cells["role"].casefold().removesuffix(BY_DEFAULT).strip()
            return chosen(text, {role.value: role for role in Role}, "role")

    def calls_guessed(self, aspect: Aspect) -> bool:
        return aspect in self.cells.get("guessed", "").casefold()

    def values(self, tags: tuple[Tag, ...]) -> dict[Aspect, dict[str, Any]]:
        found = {}
        for aspect in (aspect for aspect in Aspect if aspect in self.cells):
            with self.blaming(aspect):
                if "??" in self.cells[aspect]:
                    raise InputError(
                        f"'{self.cells[aspect]}' has lost its letters. Save the list as .xlsx or CSV UTF-8."
                    )
                found[aspect] = typed_values(aspect, self.cells[aspect], tags)
        return found

    @contextmanager
    def blaming(self, column: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"In the row of '{self.name}', {self.places[column]}: {error}") from error


@dataclass(frozen=True)
class TagList:
    entries: tuple[Entry, ...]
    unmatched_rows: int

    @property
    def plant_units(self) -> dict[str, str]:
        """The unit of the station, or `COMMON`, for each tag that the list gives to just one."""
        units: dict[str, set[str]] = {}
        for entry in self.entries:
            units.setdefault(entry.name, set()).update(filter(None, [entry.plant_unit]))
        return {name: min(found) for name, found in units.items() if len(found) == 1}

    def of_unit(self, plant_unit: str) -> dict[str, Entry]:
        """By tag, without the rows of other units. A unit that has no name takes every row."""
        found: dict[str, Entry] = {}
        for entry in self.entries:
            if plant_unit and name_key(entry.plant_unit) not in ("", COMMON, name_key(plant_unit)):
                continue
            if (first := found.setdefault(entry.name, entry)) != entry:
                raise InputError(
                    f"'{entry.name}' is described twice, and differently: in {first.places['tag']} and in "
                    f"{entry.places['tag']}. Remove one of these rows."
                )
        return found

    def report(self, before: Sequence[Recipe], after: Sequence[Recipe], moved: bool = False) -> str:
        """What the list did to these units, after it had `moved` tags between them, if it did."""
        units = zip(before, after, strict=True)
        pairs = [(tag, new.tag(tag.name)) for old, new in units for tag in old.tags if tag.name in new.names]
        changed = sum(old != new for old, new in pairs)
        settled = sum(aspect in new.stated for old, new in pairs for aspect in old.guessed)
        named = {entry.name for entry in self.entries}
        raw = (name for recipe in after for name in recipe.names if recipe.formula(name) is None)
        sentences = ["Tags were moved to the units that the list names."] if moved else []
        if changed or not moved:
            sentences.append(f"The list changes {counted(changed, 'tag') if changed else 'nothing'}.")
        if settled:
            sentences.append(f"It confirms or corrects {counted(settled, 'guess', 'guesses')}.")
        if absent := [name for name in dict.fromkeys(raw) if name not in named]:
            sentences.append(f"It does not name {quoted(absent, 4)}.")
        if self.unmatched_rows:
            sentences.append(f"{counted(self.unmatched_rows, 'row names', 'rows name')} no tag of this data.")
        return " ".join(sentences)


def read_tag_list(table: Table, names: Iterable[str], datasets: Iterable[Dataset] = ()) -> TagList:
    """From a table read without a header. Columns are known by their headers, or by what they hold.

    The units' `datasets` tell whose a tag is where its name alone does not.
    """
    names = list(names)
    exact, alike = ({key(text_of(name)): name for name in names} for key in (str, name_key))
    marked = _by_bare_name(names, datasets)
    meant = alike.keys() | marked.keys()
    header_row, headed = _header(table, meant)
    # Where actuators or descriptions are called as the tags are, the column of tags wins the tie.
    others = [column for key, column in headed.items() if key != "tag"]
    order = sorted(range(len(table.header)), key=lambda c: (c != headed.get("tag"), c in others))
    name_column = _most(table.rows[header_row + 1 :], order, lambda cell: name_key(cell) in meant)
    if name_column is None:
        raise InputError(
            f"None of the tags, such as {quoted(names[:2])}, is named in {table.source}. "
            "A tag list has a row per tag, with its name, description and unit."
        )
    filled = {place: row for place, row in enumerate(table.rows) if place > header_row and row[name_column]}
    rows = {place: row for place, row in filled.items() if name_key(row[name_column]) in meant}
    columns = _columns(list(rows.values()), name_column, headed)
    if not columns:
        raise InputError(f"There is neither a description nor a unit beside the tags in {table.source}.")
    own, shared = [], []
    for place, row in rows.items():
        cells = {key: row[column] for key, column in columns.items() if row[column] not in ("", "-")}
        places = {key: table.where(place, column) for key, column in (columns | {"tag": name_column}).items()}
        if name := exact.get(row[name_column]) or alike.get(name_key(row[name_column])):
            own.append(Entry(name, cells, places))
        else:
            shared += _for_each_unit(Entry("", cells, places), marked[name_key(row[name_column])])
    named = {entry.name for entry in own}
    return TagList((*own, *(entry for entry in shared if entry.name not in named)), len(filled) - len(rows))


def with_tag_list(dataset: Dataset, recipe: Recipe, tag_list: TagList, plant_unit: str = "") -> Recipe:
    """Make the tags what the list says. What it leaves empty, or calls only guessed, is proposed again."""
    entries = [entry for name, entry in tag_list.of_unit(plant_unit).items() if name in recipe.names]
    said = {entry.name: _statements(entry, recipe) for entry in entries}
    roles = [entry for entry in entries if _chooses_role(entry, recipe)]
    listed = with_described(dataset, recipe, [_worded(recipe.tag(entry.name), entry) for entry in entries])
    # One statement can change what is proposed for other tags, against what their own rows say.
    for _ in range(_MOST_PASSES):
        present = (entry for entry in entries if entry.name in listed.names)
        listed = with_described(dataset, listed, [_stated(listed, each, said[each.name]) for each in present])
    if listed != recipe and not listed.target and (target := guess_target(listed.tags)):
        listed = with_target(dataset, listed, target)
    return _with_roles(dataset, listed, [entry for entry in roles if entry.name in listed.names])


def _by_bare_name(names: Iterable[str], datasets: Iterable[Dataset]) -> dict[str, dict[str, str]]:
    """For each name without its unit's mark, such as 'NOx' for 'U1 NOx', the tag in each unit."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if (mark := unit_mark(name)) and mark.sure and mark.rest:
            found[name_key(mark.rest)][unit_key(mark.name)] = name
    for column in (each for dataset in datasets for each in dataset.columns if each.plant_unit):
        found[name_key(own_name(column))][unit_key(column.plant_unit)] = column.name
    return dict(found)


def _for_each_unit(entry: Entry, tags: dict[str, str]) -> list[Entry]:
    """A row without a unit's mark describes that tag in every unit, or in the one that it names."""
    cells = {key: text for key, text in entry.cells.items() if key != "plant_unit"}
    units = tags if entry.plant_unit in ("", COMMON) else tags.keys() & {unit_key(entry.plant_unit)}
    return [replace(entry, name=tags[unit], cells=cells) for unit in units]


def _worded(tag: Tag, entry: Entry) -> Tag:
    """A cell holds a text on one line, and a Western CSV file has '?' for Chinese. Neither is a change."""

    def differs(text: str, known: str) -> bool:
        return text not in (text_of(known), text_of(known).encode("cp1252", "replace").decode("cp1252"))

    words = {key: entry.cells[key] for key in ("description", "unit") if key in entry.cells}
    changes: dict[str, Any] = {key: text for key, text in words.items() if differs(text, getattr(tag, key))}
    return replace(tag, **changes)


def _statements(entry: Entry, recipe: Recipe) -> dict[Aspect, dict[str, Any]]:
    """The row's aspects, without the guesses that it merely repeats."""
    tag = recipe.tag(entry.name)
    return {
        aspect: values
        for aspect, values in entry.values(recipe.tags).items()
        if not (entry.calls_guessed(aspect) and values == values_of(tag, aspect))
    }


def _stated(recipe: Recipe, entry: Entry, said: dict[Aspect, dict[str, Any]]) -> Tag:
    tag = recipe.tag(entry.name)
    for aspect, values in said.items():
        confirms = aspect in tag.guessed and not entry.calls_guessed(aspect)
        if confirms or values != values_of(tag, aspect):
            tag = tag.stating(aspect, **values)
    return tag


def _chooses_role(entry: Entry, recipe: Recipe) -> bool:
    if entry.role is None:
        return False
    return entry.role is not recipe.tag(entry.name).role or BY_DEFAULT not in entry.cells["role"].casefold()


def _with_roles(dataset: Dataset, recipe: Recipe, entries: Sequence[Entry]) -> Recipe:
    targets = [entry for entry in entries if entry.role is Role.TARGET]
    if len(targets) > 1:
        raise InputError(
            f"A unit has one target, but {targets[0].places['role']} and {targets[1].places['role']} "
            "both name one. Give one of these tags another role."
        )
    if targets and targets[0].name != recipe.target:
        recipe = with_target(dataset, recipe, targets[0].name)
    # Inputs come last, because what is modelled decides which tags may be inputs.
    for entry in sorted(entries, key=lambda entry: bool(entry.role and entry.role.is_input)):
        if entry.role:
            with entry.blaming("role"):
                recipe = with_chosen_role(recipe, entry.name, entry.role)
    return recipe


def _header(table: Table, names: Container[str]) -> tuple[int, dict[str, int]]:
    """The row of headings, or -1, and the column of each heading that is known."""
    best: tuple[int, dict[str, int]] = (-1, {})
    for place, row in enumerate(table.rows[:_HEADER_ROWS]):
        headed = _headings_in(row)
        # A tag's own row may hold a word such as 'text', and a heading may be a tag's name.
        if len(headed) > max(len(best[1]), sum(name_key(cell) in names for cell in row)):
            best = place, headed
    return best


def _headings_in(row: Row) -> dict[str, int]:
    cells = [name_key(cell).replace(".", "").replace("_", "") for cell in row]
    spellings = {
        key: [name_key(text), *_OTHER_HEADINGS.get(key, "").split()] for key, text in HEADINGS.items()
    }
    found = {key: [cells.index(word) for word in words if word in cells] for key, words in spellings.items()}
    return {key: columns[0] for key, columns in found.items() if columns}


def _columns(rows: Sequence[Row], name_column: int, headed: dict[str, int]) -> dict[str, int]:
    """The columns to read beside that of the tags."""
    columns = {key: column for key, column in headed.items() if column != name_column and key != "tag"}
    ours = set(columns) - {"description", "unit", "plant_unit"}
    signals = {name_key(word) for word in aspect_choices(Aspect.SIGNAL, ())}
    # In a control system's own list, 'Signal' says how a tag is wired, such as 4-20 mA.
    if ours == {"signal"} and not any(name_key(row[columns["signal"]]) in signals for row in rows):
        del columns["signal"]
    elif ours:
        # Beside the description's own columns, one of remarks must not pass for the descriptions.
        return columns
    for key, score in (("unit", _is_unit), ("description", _wordiness)):
        free = sorted(set(range(len(rows[0]))) - {name_column, *headed.values(), *columns.values()})
        if key not in columns and (found := _most(rows, free, score)) is not None:
            columns[key] = found
    return columns


def _most(rows: Sequence[Row], columns: Sequence[int], score: Callable[[str], float]) -> int | None:
    totals = {column: sum(score(row[column]) for row in rows) for column in columns}
    return max(totals, key=totals.__getitem__) if any(totals.values()) else None


def _is_unit(cell: str) -> float:
    return bool(standard_unit(cell))


def _wordiness(cell: str) -> float:
    """Descriptions are words; addresses, paths and numbers are not."""
    return sum(1 if word.isascii() else len(word) / 2 for word in cell.split() if word.isalpha())
