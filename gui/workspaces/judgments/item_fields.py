"""A criterion or an indicator as the texts that the user types, in the table or in the dialog."""

from collections.abc import Mapping
from dataclasses import replace

from engine.audit.index import Criterion, Item, Kind
from engine.audit.index_file import LEVEL_COLUMNS
from engine.core.errors import InputError
from engine.data.reading.numbers import parse_number

NAME, UNIT, DIRECTION, WEIGHT, WORST, BEST, LIMIT, DEFINITION = (
    "Name", "Unit", "Direction", "Typed weight", "Worst", "Best", "Legal limit", "Definition"
)  # fmt: skip
NUMBERS = (WEIGHT, WORST, BEST, *LEVEL_COLUMNS, LIMIT)
KINDS = {kind.label: kind for kind in Kind}

_LEVEL_TIP = (
    "The threshold that a standard sets for this level. Level I is the strictest. Give all three or none."
)
TIPS = {
    NAME: "Renaming keeps the judgments and the plants' values.",
    UNIT: "The unit in which the plants' values are entered.",
    DIRECTION: "Whether a high or a low value is better, or whether experts mark it from 0 to 1.",
    WEIGHT: "Only where a standard prescribes weights. They replace the judgments once all criteria, or all "
    "indicators of a criterion, have one. They need not add up to 1.",
    WORST: "The value that scores 0. With 'Best' it fixes the scale, so that one plant can be audited alone.",
    BEST: "The value that scores 1. Without 'Worst' and 'Best', plants are scored against each other.",
    **dict.fromkeys(LEVEL_COLUMNS, _LEVEL_TIP),
    LIMIT: "A value on the wrong side of it is flagged as a breach, whatever the score.",
    DEFINITION: "What exactly is measured or marked. Experts see it in the questionnaire.",
}
FIELDS = tuple(TIPS)


def values_of(item: Item) -> dict[str, str | float | None]:
    """The fields that the item has."""
    if isinstance(item, Criterion):
        return {NAME: item.name, WEIGHT: item.weight}
    levels = item.levels or [None] * len(LEVEL_COLUMNS)
    values = item.name, item.unit, item.kind.label, item.weight, item.worst, item.best, *levels
    return dict(zip(FIELDS, (*values, item.limit, item.definition), strict=True))


def with_texts(item: Item, texts: Mapping[str, str]) -> Item:
    old = values_of(item)

    def text(field: str) -> str:
        return texts.get(field, str(old[field])).strip()

    def number(field: str) -> float | None:
        if field not in texts:
            return None if (kept := old[field]) is None else float(kept)
        value = parse_number(text(field).removesuffix("%"), fractions=True)
        if value is None and text(field):
            raise InputError(f"'{text(field)}' is not a number. Give '{field}' a number, or leave it empty.")
        return value

    if isinstance(item, Criterion):
        return replace(item, name=text(NAME), weight=number(WEIGHT))
    return replace(
        item,
        name=text(NAME),
        unit=text(UNIT),
        kind=KINDS.get(text(DIRECTION), item.kind),
        definition=text(DEFINITION),
        weight=number(WEIGHT),
        worst=number(WORST),
        best=number(BEST),
        levels=tuple(level for level in map(number, LEVEL_COLUMNS) if level is not None),
        limit=number(LIMIT),
    )
