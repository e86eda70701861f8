"""The three-way merge of projects: for a job's late result, a command's save, and a file that changed.

A part that one side changed takes that side's value. A model, a result or a tag is one part, and so are
the rows with the record of their imports. Only a part that both changed, differently, is a conflict.
"""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from operator import attrgetter
from typing import Any

import numpy as np

from engine.advisor.settings import AdvisorSettings
from engine.advisor.state import AdvisorState
from engine.advisor.tuning.settings import TuningSettings
from engine.audit.audit import Audit
from engine.core.errors import InputError
from engine.core.fingerprint import same
from engine.core.text import listed
from engine.data.log import LogEntry
from engine.data.permit import Permit, Reporting
from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.data.scr_settings import ScrSettings
from engine.greybox.settings import GreyboxSettings
from engine.networks.settings import NetworkSettings
from engine.plant.tag import Role
from engine.project.folder import Folder
from engine.project.project import PlantUnit, Project
from engine.study.study import Study

_BY_FIELD: dict[type, str] = {
    Project: "the units",
    PlantUnit: "the unit",
    PlantData: "the data",
    LogEntry: "an entry of the log",
    Recipe: "the tags and their preparation",
    Permit: "the permit",
    Reporting: "the prices",
    ScrSettings: "the SCR's settings",
    Study: "the models",
    NetworkSettings: "the networks' settings",
    GreyboxSettings: "the grey box's settings",
    AdvisorState: "the tuning test",
    AdvisorSettings: "the advisor's settings",
    TuningSettings: "the tuning's settings",
    Audit: "the audit",
    Folder: "the followed folder",
}
"""What is merged field by field, with what people call it."""
_APART = {
    PlantData: ("recipe", "permit", "reporting", "confirmed", "judged", "faults", "overruled", "scr"),
    LogEntry: ("cause", "action", "note", "name"),
    Audit: ("evaluator", "evaluator_settings", "discount_percent"),
}
"""The other fields of these classes describe one another, and all come from one side."""
_KEYS = {"units": "key", "log_entries": "key", "models": "name", "tags": "name"}
_LISTS = ("log", "tests", "judged", "exclusions", "calibrations", "changes", "overruled")
"""Either side may add entries to these, and remove some."""
_RENEWED = (
    *("review", "confirmed", "monitoring", "advice", "curves", "savings", "proof", "evaluator"),
    *("period", "replay", "files", "read_at", "faults"),
)
"""Results that know when they are out of date, the span in view, and what was read of a folder.

None is worth a question: that of the side with the newer rows stays.
"""
_ABSENT: Any = object()


class Side(Enum):
    MINE = auto()
    THEIRS = auto()


class Conflict(InputError):
    """`parts` says what both sides changed."""

    def __init__(self, parts: str) -> None:
        super().__init__(parts)
        self.parts = parts

    def __str__(self) -> str:
        return f"Something else changed {self.parts} meanwhile, so this result was not kept. Do it again."


def merged(
    base: Project, mine: Project, theirs: Project, prefer: Side | None = None, *, joins_rows: bool = False
) -> Project:
    """`mine`, with what `theirs` changed since `base`. The unit in view stays mine.

    Raises a `Conflict`, unless told which side to `prefer` in those parts. With `joins_rows`, it is
    none that both have imported, unless they gave the same rows different values.
    """
    if theirs is base:
        return mine
    merge = _Merge(prefer, joins_rows)
    result: Project = merge.part(base.selecting(0), mine.selecting(0), theirs.selecting(0), "")
    if merge.conflicts and prefer is None:
        raise Conflict(listed(dict.fromkeys(merge.conflicts)))
    if result.folder and merge.has_dropped_rows:
        # The files whose rows gave way must not count as read.
        kept = (theirs if prefer is Side.THEIRS else mine).folder
        files = kept.files if kept and kept.path == result.folder.path else {}
        result = replace(result, folder=replace(result.folder, files=files))
    place = result.place_of(mine.unit.key)
    return replace(result, selected=place or 0, seen=mine.seen)


def with_intake(before: Project, other: Project, after: Project) -> Project:
    """Another state of the project, with what was read from the folder between `before` and `after`.

    A state that does not follow that folder gets none of its rows: that is a `Conflict` too.
    """
    if _path_of(other.folder) != _path_of(before.folder):
        raise Conflict(_BY_FIELD[Folder])
    return merged(before, other, after)


def with_other_rows(before: Project, after: Project) -> list[int]:
    """The places in `after` of the units whose rows are not as they were."""
    rows = {unit.key: unit.data and unit.data.dataset for unit in before.units}
    units = enumerate(after.units)
    return [place for place, unit in units if not same(rows.get(unit.key), unit.data and unit.data.dataset)]


def check_data_stands(began: Project, now: Project, after: Project) -> None:
    """Refuse the edit from `now` to `after` if its job `began` on data that has since gone.

    Rows may have been added or corrected: the result is then merely out of date.
    """
    earlier, present = ({unit.key: unit for unit in each.units} for each in (began, now))
    changed = (u.key for u in after.units if u.key in earlier and present.get(u.key, u) is not u)
    gone = any(not _continues(earlier[key].data, present[key].data) for key in changed)
    if after.audit.evaluator is not now.audit.evaluator:
        gone |= not {row.identity for row in began.audit.rows} & {row.identity for row in now.audit.rows}
    if gone:
        raise InputError("The data was removed or replaced during the work, so its result was not kept.")


def _path_of(folder: Folder | None) -> str | None:
    return folder.path if folder else None


def _continues(earlier: PlantData | None, later: PlantData | None) -> bool:
    """Whether the later data is the same history: it has all the tags, and all the time."""
    if earlier is None or later is None:
        return earlier is None
    old, new = earlier.dataset, later.dataset
    if old is new:
        return True
    columns = {column.name: column.values for column in new.columns}
    if any(column.name not in columns for column in old.columns):
        return False
    if old.time is not None and new.time is not None:
        covers = new.time[0] <= old.time[0] and old.time[-1] <= new.time[-1]
        # Appended files need not be in the order of their times.
        return bool(covers or (new.time.min() <= old.time.min() and old.time.max() <= new.time.max()))
    return all(np.array_equal(c.values, columns[c.name][: len(old)], equal_nan=True) for c in old.columns)


def _is_other_data(base: PlantData | None, side: PlantData | None) -> bool:
    """The same tags over less of the time are not: one side has read fewer of a folder's files."""
    if _continues(base, side):
        return False
    return not (base and side and base.recipe.names == side.recipe.names and _continues(side, base))


@dataclass
class _Merge:
    prefer: Side | None
    joins_rows: bool
    conflicts: list[str] = field(default_factory=list)
    has_dropped_rows: bool = False
    _of_unit: str = ""
    _newer_rows: Side = Side.MINE

    def part(self, base: Any, mine: Any, theirs: Any, called: str, name: str = "") -> Any:
        """`name` is that of the field which holds it."""
        if theirs is base or theirs is mine:
            return mine
        if mine is base:
            return theirs
        if name == "folder" and len({_path_of(base), _path_of(mine), _path_of(theirs)}) > 1:
            # Another folder, or none, is the user's choice. What was read of the last one no longer counts.
            path = self._whole(_path_of(base), _path_of(mine), _path_of(theirs), _BY_FIELD[Folder])
            return mine if path == _path_of(mine) else theirs
        if type(base) is type(mine) is type(theirs):
            if type(base) in _BY_FIELD:
                return self._dataclass(base, mine, theirs)
            if isinstance(base, dict):
                return self._dict(base, mine, theirs, called, name)
            if name in _KEYS:
                return self._keyed(base, mine, theirs, called, attrgetter(_KEYS[name]))
            if name in _LISTS:
                removed, added = _lacking(base, theirs), _lacking(_lacking(theirs, base), mine)
                return (*_lacking(mine, removed), *added) if removed or added else mine
        if name in _RENEWED and not (same(base, mine) or same(base, theirs)):
            return theirs if self._newer_rows is Side.THEIRS else mine
        return self._whole(base, mine, theirs, called)

    def _whole(self, base: Any, mine: Any, theirs: Any, called: str) -> Any:
        if same(base, theirs) or same(mine, theirs):
            return mine
        return theirs if same(base, mine) else self._conflict(mine, theirs, called)

    def _conflict(self, mine: Any, theirs: Any, called: str) -> Any:
        self.conflicts.append(called + self._of_unit)
        return theirs if self.prefer is Side.THEIRS else mine

    def _dict(self, base: Any, mine: Any, theirs: Any, called: str, name: str = "") -> dict[Any, Any]:
        only_removed = list(mine) == [key for key in base if key in mine]
        keys = theirs | mine if only_removed else mine | theirs  # In the order of the side that added some.
        entries = {key: [side.get(key, _ABSENT) for side in (base, mine, theirs)] for key in keys}
        parts = {key: self.part(old, own, other, called, name) for key, (old, own, other) in entries.items()}
        return {key: part for key, part in parts.items() if part is not _ABSENT}

    def _keyed(self, base: Any, mine: Any, theirs: Any, called: str, key: Callable[[Any], Hashable]) -> Any:
        old, own, other = ({key(item): item for item in side} for side in (base, mine, theirs))
        items = tuple(self._dict(old, own, other, called).values())
        return mine if list(map(id, items)) == list(map(id, mine)) else items

    def _dataclass(self, base: Any, mine: Any, theirs: Any) -> Any:
        sides, called = (base, mine, theirs), _BY_FIELD[type(base)]
        names = [each.name for each in fields(base) if each.name != "seen"]
        if isinstance(base, PlantUnit):
            self._enter_unit(*sides)
        together, values = _together(names, *sides), {}
        if isinstance(base, PlantData) and self.joins_rows and (both := _joined(*sides)):
            values = {name: getattr(both, name) for name in together}
        elif together:
            old, own, other = ({name: getattr(side, name) for name in together} for side in sides)
            earlier, of_rows = len(self.conflicts), isinstance(base, PlantUnit | PlantData)
            values = self._whole(old, own, other, _BY_FIELD[PlantData] if of_rows else called)
            self.has_dropped_rows |= of_rows and len(self.conflicts) > earlier
        for name in names:
            if name not in together:
                old, own, other = (getattr(side, name) for side in sides)
                values[name] = self.part(old, own, other, called, name)
        changes = {name: value for name, value in values.items() if value is not getattr(mine, name)}
        try:
            result = _checked(replace(mine, **changes)) if changes else mine
        except (InputError, ValueError):
            result = self._conflict(mine, theirs, called)
            self.has_dropped_rows |= isinstance(base, PlantData)
        if isinstance(base, PlantUnit):
            self._of_unit, self._newer_rows = "", Side.MINE
            return result.with_titles() if _titles_differ(mine, theirs) else result
        return result

    def _enter_unit(self, base: PlantUnit, mine: PlantUnit, theirs: PlantUnit) -> None:
        self._of_unit = f" of '{mine.name}'" if mine.name else ""
        old, new = (unit.data and unit.data.dataset for unit in (base, theirs))
        self._newer_rows = Side.MINE if self.prefer is Side.MINE or same(old, new) else Side.THEIRS


def _joined(base: PlantData, mine: PlantData, theirs: PlantData) -> PlantData | None:
    if same(base.dataset, mine.dataset) or same(base.dataset, theirs.dataset):
        return None
    from engine.project.rows import joined  # It brings pandas, which would slow the window's start.

    return joined(base, mine, theirs)


def _together(names: Collection[str], base: Any, mine: Any, theirs: Any) -> list[str]:
    """The fields that must all come from one side."""
    if isinstance(base, PlantUnit):
        first = base.data or (mine.data and theirs.data)
        if any(_is_other_data(first, side.data) for side in (mine, theirs)):
            return [name for name in names if name not in ("name", "log_entries")]
    if isinstance(base, Recipe) and any(set(base.names) - set(side.names) for side in (mine, theirs)):
        return list(names)  # The other side's rules and formulas may use the tag that has gone.
    return [name for name in names if name not in _APART.get(type(base), names)]


def _titles_differ(mine: PlantUnit, theirs: PlantUnit) -> bool:
    pairs = (
        zip(mine.data.recipe.tags, theirs.data.recipe.tags, strict=False) if mine.data and theirs.data else ()
    )
    return any(one.name == other.name and one.title != other.title for one, other in pairs)


def _lacking(items: tuple[Any, ...], others: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(item for item in items if not any(same(item, other) for other in others))


def _checked(value: Any) -> Any:
    """Put right what follows from other fields. Raises a `ValueError` where two changes contradict."""
    match value:
        case Recipe() if value.with_role(Role.TARGET)[1:]:
            raise ValueError("two targets")
        case Recipe():
            derived = {each.name for each in value.derived}
            return replace(value, tags=tuple(sorted(value.tags, key=lambda tag: tag.name in derived)))
        case Study() if not all(map(value.chosen_for, value.chosen)):
            raise ValueError("the chosen model is gone")
        case PlantData() if {each.name for each in value.dataset.columns} != _raw_tags(value.recipe):
            raise ValueError("the tags are not those of the rows")
    return value


def _raw_tags(recipe: Recipe) -> set[str]:
    return set(recipe.names) - {each.name for each in recipe.derived}
