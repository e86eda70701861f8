"""The questions put to experts, and reading the answers from a filled questionnaire."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from engine.audit.ahp.answers import Answer
from engine.audit.ahp.matrix import MAX_ITEMS
from engine.audit.index import Group, IndexSystem, Item
from engine.core.text import counted, listed, quoted
from engine.importing.dataset import name_key
from engine.importing.small_tables import Table

NAME_LABEL = "Your name"
EQUAL = "Equal"
GROUP, FIRST, SECOND, KEYS = "Topic", "First", "Second", "Keys"
WINNER, STRENGTH = "Which matters more?", "By how much?"
REQUIRED = FIRST, SECOND, WINNER, STRENGTH


def questions(index: IndexSystem) -> list[tuple[Group, Item, Item]]:
    """Every pair of siblings, but for groups whose weights are all typed."""
    return [
        (group, a, b)
        for group in index.groups
        if len(group.items) <= MAX_ITEMS and any(item.weight is None for item in group.items)
        for a, b in combinations(group.items, 2)
    ]


def is_questionnaire(table: Table) -> bool:
    return all(table.column(name) is not None for name in REQUIRED)


def name_on(sheets: dict[str, list[list[str]]]) -> str:
    """What the expert wrote beside the label for the name."""
    for rows in sheets.values():
        for row in rows:
            label, *rest = [text for text in row if text] or [""]
            if label == NAME_LABEL and rest:
                return rest[0]
    return ""


def filled_answers(table: Table, index: IndexSystem) -> tuple[list[tuple[Group, Answer]], list[str]]:
    """The answers that apply to the index system as it now is, and notes on those that do not."""
    rows = list(_rows(table))
    renamed = _renamed(rows, index)
    places = [(group, {name_key(item.name): item for item in group.items}) for group in index.groups]
    answers, outdated, unclear = [], [], []
    for row in rows:
        if not (row.winner or row.strength):
            continue
        a, b = (name_key(renamed.get(name, name)) for name in row.names)
        homes = [(group, items) for group, items in places if a in items and b in items]
        # A criterion and an indicator may share a name; only then does the topic matter.
        homes.sort(key=lambda home: name_key(home[0].name) != name_key(row.group))
        if not homes:
            outdated.append(" : ".join(row.names))
        elif (value := row.value) is None:
            unclear.append(str(row.number))
        else:
            group, items = homes[0]
            answers.append(
                (group, Answer(items[a].name, items[b].name, value, f"row {row.number} of {table.source}"))
            )

    notes = [
        f"'{old}' in {table.source} was read as '{new}', its present name." for old, new in renamed.items()
    ]
    if outdated:
        notes.append(
            f"Left out {counted(len(outdated), 'answer')} in {table.source} on pairs that the index system "
            f"does not compare: {quoted(outdated, 3)}."
        )
    if unclear:
        notes.append(
            f"Left out {counted(len(unclear), 'answer')} in {table.source} (row {listed(unclear)}). "
            f"Each needs '{EQUAL}' alone, or one of the two items and how much more it matters."
        )
    return answers, notes


@dataclass(frozen=True)
class _Row:
    number: int
    group: str
    names: tuple[str, str]
    keys: list[str]
    winner: str
    strength: str

    @property
    def value(self) -> float | None:
        """How many times as important the first item is, or None where the two cells do not say."""
        digit = re.fullmatch(r"([1-9])(?:[.,]0+)?(?:\s\D*)?", self.strength)
        times = float(digit[1]) if digit else None
        sides = dict.fromkeys(("", "=", "equal", "equally", "same"), 0) | {"first": 1, "second": -1}
        side = (sides | dict(zip(map(name_key, self.names), (1, -1), strict=True))).get(name_key(self.winner))
        if side == 0:
            return 1.0 if times == 1 or not self.strength else None
        return None if side is None or times is None else times**side


def _rows(table: Table) -> Iterator[_Row]:
    columns = [table.column(name) for name in (GROUP, FIRST, SECOND, KEYS, WINNER, STRENGTH)]
    for number, cells in zip(table.row_numbers, table.rows, strict=True):
        group, first, second, keys, winner, strength = ("" if at is None else cells[at] for at in columns)
        yield _Row(number, group, (first, second), keys.split(), winner, strength)


def _renamed(rows: list[_Row], index: IndexSystem) -> dict[str, str]:
    """The present names of items that were renamed after the questionnaire went out.

    Another project hands out the same keys, so they are trusted only where most still bear their names.
    """
    now = {item.key: item.name for group in index.groups for item in group.items}
    then = {key: name for row in rows for key, name in zip(row.keys, row.names, strict=False)}
    changed = {key for key in then.keys() & now.keys() if name_key(then[key]) != name_key(now[key])}
    if 2 * (len(then.keys() & now.keys()) - len(changed)) <= len(then):
        return {}
    in_use = set(map(name_key, now.values()))
    asked = set(map(name_key, then.values()))
    return {
        then[key]: now[key]
        for key in sorted(changed)
        if name_key(then[key]) not in in_use and name_key(now[key]) not in asked
    }
