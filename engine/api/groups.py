"""A comparison of groups, as `explain --by` gives it."""

from collections.abc import Iterator
from dataclasses import asdict

from engine.api.tables import aligned
from engine.explain.groups.comparison import GroupComparison, Worst


def group_keys(found: GroupComparison) -> dict[str, object]:
    mills, ramps = found.mills, found.ramps
    return {
        "tag": found.tag.name,
        "unit": found.tag.unit,
        "by": found.by,
        "start": found.start,
        "end": found.end,
        "headline": found.sentence,
        "groups": [asdict(each) for each in found.groups],
        "outputs": {key: {"title": tag.title, "unit": tag.unit} for key, tag in found.outputs.items()},
        "worst": None,
        found.superlative: found.worst and _worst_keys(found.worst),
        "mills": mills
        and {
            "patterns": [asdict(each) for each in mills.patterns],
            "before_treatment": mills.untreated,
            "stack_cut": mills.stack_cut,
            **{what: mills.saved(what) for what in ("tonnes", "reagent")},
        },
        "over_limit": ramps and asdict(ramps),
    }


def _worst_keys(worst: Worst) -> dict[str, object]:
    habits = [vars(each) | {"tags": [tag.name for tag in each.tags]} for each in worst.habits]
    return vars(worst) | {"tag": worst.tag.name, "explained": worst.explained.name, "habits": habits}


def group_lines(found: GroupComparison) -> Iterator[str]:
    yield from (found.sentence, f"From {found.start} to {found.end}.", *found.notes)
    for table in found.tables.values():
        yield from ("", *aligned(table))
