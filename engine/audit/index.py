"""The index system: criteria, sub-criteria, indicators, and the edits that can be made to the tree.

Every item has a key that outlives renaming and moving, and is never used again.
Judgments and plants' values refer to keys, never to names.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count
from math import isfinite
from typing import TypeVar, cast

from engine.core.errors import InputError
from engine.importing.dataset import name_key

LEVEL_NAMES = ("I", "II", "III")
NO_LEVEL = "below III"
LEVEL_MARKS = (1.0, 2 / 3, 1 / 3, 0.0)
"""What a level-worded indicator holds at levels I to III and below, so that it is scored like a mark."""
PASS_MARKS = (85.0, 85.0, 100.0)
"""The points that China's cleaner-production index systems ask for levels I, II and III."""


class Kind(StrEnum):
    HIGHER = "higher"
    LOWER = "lower"
    QUALITATIVE = "qualitative"
    YES_NO = "yes-no"
    LEVEL = "level"

    @property
    def label(self) -> str:
        worded = {
            Kind.QUALITATIVE: "Marked by experts",
            Kind.YES_NO: "Yes or no",
            Kind.LEVEL: "Level in words",
        }
        return worded.get(self, f"{self.capitalize()} is better")

    @property
    def is_measured(self) -> bool:
        """The other kinds hold a mark from 0 to 1."""
        return self in (Kind.HIGHER, Kind.LOWER)

    @property
    def sign(self) -> int:
        return -1 if self is Kind.LOWER else 1


@dataclass(frozen=True)
class ClassBenchmarks:
    """The benchmarks of levels I to III for one class of generating unit."""

    unit_class: str
    levels: tuple[float, ...]


@dataclass(frozen=True)
class Indicator:
    """One thing that is measured or marked at every plant."""

    key: str
    name: str
    kind: Kind = Kind.LOWER
    unit: str = ""
    definition: str = ""
    weight: float | None = None
    """A typed weight within the criterion, on any scale."""
    worst: float | None = None
    best: float | None = None
    """The reference values that score 0 and 1: both or neither."""
    levels: tuple[float, ...] = ()
    """The thresholds of levels I (the strictest), II and III, or none."""
    limit: float | None = None
    """The legal limit: a maximum where lower is better, otherwise a minimum."""
    restrictive: bool = False
    """Starred in a standard: the plant's level is never better than this indicator's."""
    optional: bool = False
    """Whether it may not apply to a plant. Only then does 'n/a' exempt."""
    classes: tuple[ClassBenchmarks, ...] = ()
    """Benchmarks that take the place of `levels` for units of these classes."""
    exclusive: tuple[int, ...] = ()
    """The levels, counted from 0, whose benchmark is printed with < or >, so that equalling it fails."""
    wording: tuple[str, ...] = ()
    """What the standard asks at each level, where it does so in words."""
    subcriterion: str = ""
    """The name of its sub-criterion, where the index has a third level."""

    @property
    def benchmarks(self) -> tuple[float, ...]:
        """Those of a unit whose class has none of its own. Two levels with the same words are one."""
        if self.kind is Kind.YES_NO:
            return (1.0,) * len(LEVEL_NAMES)
        if self.kind is Kind.LEVEL:
            words = self.wording or LEVEL_NAMES
            return tuple(LEVEL_MARKS[max(at for at, own in enumerate(words) if own == w)] for w in words)
        return self.levels

    @property
    def is_graded(self) -> bool:
        return bool(self.benchmarks or self.classes)

    @property
    def thresholds(self) -> list[float]:
        """The reference values, levels and limit that are given."""
        of_classes = (level for own in self.classes for level in own.levels)
        numbers = (self.worst, self.best, *self.levels, *of_classes, self.limit)
        return [number for number in numbers if number is not None]


@dataclass(frozen=True)
class Subcriterion:
    """It exists as long as an indicator of its criterion names it."""

    key: str
    name: str
    weight: float | None = None
    """A typed weight within the criterion, on any scale."""


@dataclass(frozen=True)
class Criterion:
    key: str
    name: str
    indicators: tuple[Indicator, ...] = ()
    weight: float | None = None
    """A typed weight among the criteria, on any scale."""
    subcriteria: tuple[Subcriterion, ...] = ()

    @property
    def children(self) -> tuple[Subcriterion | Indicator, ...]:
        """Its sub-criteria and the indicators that have none, in the order of the indicators."""
        named = {name_key(item.name): item for item in self.subcriteria}
        return tuple(dict.fromkeys(named.get(name_key(i.subcriterion), i) for i in self.indicators))

    def under(self, subcriterion: Subcriterion) -> tuple[Indicator, ...]:
        return tuple(i for i in self.indicators if name_key(i.subcriterion) == name_key(subcriterion.name))


Item = Criterion | Subcriterion | Indicator
AnyItem = TypeVar("AnyItem", Criterion, Subcriterion, Indicator)


@dataclass(frozen=True)
class Group:
    """Items that are weighed against each other: the criteria, or what stands directly under one item."""

    key: str
    """That item's key, or empty for the top level."""
    name: str
    items: tuple[Item, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(item.key for item in self.items)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.items)

    @property
    def pair_count(self) -> int:
        return len(self.items) * (len(self.items) - 1) // 2


@dataclass(frozen=True)
class IndexSystem:
    name: str = ""
    criteria: tuple[Criterion, ...] = ()
    keys_issued: int = 0
    version: str = ""
    """The edition of the standard that `name` names."""
    pass_marks: tuple[float, float, float] = PASS_MARKS

    @property
    def title(self) -> str:
        return self.name if self.version in self.name else f"{self.name} ({self.version})".strip()

    @staticmethod
    def of(criteria: Iterable[Criterion], name: str = "", version: str = "") -> "IndexSystem":
        """A checked system of these criteria, with keys handed out afresh."""
        return IndexSystem().succeeded_by(IndexSystem(name, tuple(criteria), version=version))

    @property
    def indicators(self) -> tuple[Indicator, ...]:
        return tuple(indicator for criterion in self.criteria for indicator in criterion.indicators)

    @property
    def outline(self) -> tuple[Item, ...]:
        """Each item, followed by those under it."""
        items: list[Item] = []
        for criterion in self.criteria:
            items.append(criterion)
            for child in criterion.children:
                items += [child, *(criterion.under(child) if isinstance(child, Subcriterion) else ())]
        return tuple(items)

    @property
    def groups(self) -> tuple[Group, ...]:
        """The top level, then each criterion, followed by its sub-criteria."""
        groups = [Group("", "Criteria", self.criteria)]
        for criterion in self.criteria:
            groups.append(Group(criterion.key, criterion.name, criterion.children))
            groups += (Group(own.key, own.name, criterion.under(own)) for own in criterion.subcriteria)
        return tuple(groups)

    def indicator(self, key: str) -> Indicator:
        return {indicator.key: indicator for indicator in self.indicators}[key]

    def item(self, key: str) -> Item | None:
        return next((item for item in self.outline if item.key == key), None)

    def criterion_of(self, key: str) -> Criterion:
        """The criterion that holds the indicator or sub-criterion."""
        return next(
            c for c in self.criteria if key in [i.key for i in c.indicators] + [s.key for s in c.subcriteria]
        )

    def find(self, name: str) -> Indicator | None:
        wanted = name_key(name)
        return next((item for item in self.indicators if name_key(item.name) == wanted), None)

    def succeeded_by(self, new: "IndexSystem") -> "IndexSystem":
        """`new`, with this system's keys wherever the names match, so judgments and values carry over."""
        numbers = count(self.keys_issued + 1)
        known = {(type(item), name_key(item.name)): item.key for item in self.outline}

        def key(item: Item) -> str:
            return known.get((type(item), name_key(item.name))) or f"k{next(numbers)}"

        def keyed(criterion: Criterion) -> Criterion:
            own = key(criterion)
            old = {name_key(s.name): s.key for c in self.criteria if c.key == own for s in c.subcriteria}
            return replace(
                criterion,
                key=own,
                indicators=tuple(replace(item, key=key(item)) for item in criterion.indicators),
                subcriteria=tuple(
                    replace(s, key=old.get(name_key(s.name), "")) for s in criterion.subcriteria
                ),
            )

        criteria = tuple(map(keyed, new.criteria))
        return replace(new, keys_issued=next(numbers) - 1, pass_marks=self.pass_marks)._holding(criteria)

    def with_pass_marks(self, marks: Iterable[float]) -> "IndexSystem":
        own = tuple(map(float, marks))
        if len(own) != len(LEVEL_NAMES) or not all(0 < mark <= 100 for mark in own):
            raise InputError("Give a pass mark above 0 and up to 100 for each of levels I, II and III.")
        return replace(self, pass_marks=(own[0], own[1], own[2]))

    def with_added(self, item: Criterion | Indicator, parent: str = "") -> "IndexSystem":
        """With a new last criterion, or a new last indicator of the criterion `parent`."""
        issued = replace(self, keys_issued=self.keys_issued + 1)
        return issued._inserting(replace(item, key=f"k{issued.keys_issued}"), parent, None)

    def with_changed(self, *items: Item) -> "IndexSystem":
        """With each item in place of the one that has its key."""
        changed = {item.key: item for item in items}

        def now(item: AnyItem) -> AnyItem:
            return cast(AnyItem, changed.get(item.key, item))

        def updated(criterion: Criterion) -> Criterion:
            renamed = {
                i.key: now(s).name
                for s in criterion.subcriteria
                if now(s).name != s.name
                for i in criterion.under(s)
            }
            indicators = (
                replace(item, subcriterion=renamed.get(item.key, item.subcriterion))
                for item in map(now, criterion.indicators)
            )
            return replace(
                criterion, indicators=tuple(indicators), subcriteria=tuple(map(now, criterion.subcriteria))
            )

        return self._holding(updated(now(criterion)) for criterion in self.criteria)

    def without(self, *keys: str) -> "IndexSystem":
        """A criterion or sub-criterion takes its indicators along."""
        gone = {*keys, *(key for group in self.groups if group.key in keys for key in group.keys)}
        return self._holding(
            replace(c, indicators=tuple(item for item in c.indicators if item.key not in gone))
            for c in self.criteria
            if c.key not in keys
        )

    def with_stepped(self, key: str, step: int) -> "IndexSystem":
        """With the item one place up (-1) or down (1). An indicator steps on into the next criterion."""
        if isinstance(self.item(key), Subcriterion):
            raise InputError("A sub-criterion stands where its first indicator does. Move that instead.")
        lists = [Group("", "", self.criteria), *(Group(c.key, c.name, c.indicators) for c in self.criteria)]
        number, group = next((n, group) for n, group in enumerate(lists) if key in group.keys)
        position = group.keys.index(key) + step
        if 0 <= position < len(group.items):
            return self.with_moved(key, group.key, position)
        if number and 1 <= number + step <= len(self.criteria):
            return self.with_moved(key, lists[number + step].key, 0 if step > 0 else None)
        return self

    def with_moved(self, key: str, parent: str, position: int | None = None) -> "IndexSystem":
        """With the item at `position` (by default last) under `parent`, which is empty for a criterion."""
        item = self.item(key)
        if not isinstance(item, Criterion | Indicator):
            raise KeyError(key)
        if isinstance(item, Indicator) and self.criterion_of(key).key != parent:
            # It was a share of the old criterion, and says nothing about the new one.
            item = replace(item, weight=None, subcriterion="")
        return self.without(key)._inserting(item, parent, position)

    def _inserting(self, item: Criterion | Indicator, parent: str, position: int | None) -> "IndexSystem":
        if isinstance(item, Criterion):
            criteria = list(self.criteria)
            criteria.insert(len(criteria) if position is None else position, item)
            return self._holding(criteria)
        criterion = {criterion.key: criterion for criterion in self.criteria}[parent]
        indicators = list(criterion.indicators)
        indicators.insert(len(indicators) if position is None else position, item)
        return self.with_changed(replace(criterion, indicators=tuple(indicators)))

    def _holding(self, criteria: Iterable[Criterion]) -> "IndexSystem":
        numbers = count(self.keys_issued + 1)

        def with_subcriteria(criterion: Criterion) -> Criterion:
            _check_items(criterion.subcriteria, "sub-criterion")
            known = {name_key(own.name): own for own in criterion.subcriteria}
            names = {name_key(i.subcriterion): i.subcriterion for i in criterion.indicators if i.subcriterion}
            named = (known.get(key, Subcriterion("", name)) for key, name in names.items())
            return replace(
                criterion, subcriteria=tuple(replace(s, key=s.key or f"k{next(numbers)}") for s in named)
            )

        held = tuple(map(with_subcriteria, criteria))
        system = replace(self, criteria=held, keys_issued=next(numbers) - 1)
        _check_items(system.criteria, "criterion")
        _check_items(system.indicators, "indicator")
        for indicator in system.indicators:
            _check_thresholds(indicator)
        return system


def _check_items(items: Iterable[Item], noun: str) -> None:
    seen: set[str] = set()
    for item in items:
        name = name_key(item.name)
        if not name:
            raise InputError(f"Every {noun} needs a name.")
        if name in seen:
            raise InputError(f"The {noun} '{item.name}' appears twice. Give each {noun} its own name.")
        seen.add(name)
        if item.weight is not None and not (isfinite(item.weight) and item.weight >= 0):
            raise InputError(f"The weight of '{item.name}' is {item.weight:g}. Give zero or more.")


def _check_thresholds(indicator: Indicator) -> None:
    name, worst, best = indicator.name, indicator.worst, indicator.best
    if not all(isfinite(number) and number >= 0 for number in indicator.thresholds):
        raise InputError(f"The reference values, levels and limit of '{name}' must be zero or more.")
    if indicator.kind in (Kind.YES_NO, Kind.LEVEL) and indicator.thresholds:
        raise InputError(f"'{name}' is answered in words, so it takes no numbers as benchmarks. Clear them.")
    if indicator.kind is Kind.QUALITATIVE and (worst is not None or max(indicator.thresholds, default=0) > 1):
        raise InputError(
            f"'{name}' is marked from 0 to 1, so it takes no reference values, and no level or limit above 1."
        )
    if (worst is None) != (best is None):
        raise InputError(f"'{name}' has only one reference value. Give both worst and best, or neither.")
    sign, better = (-1, "lower") if indicator.kind is Kind.LOWER else (1, "higher")
    if worst is not None and best is not None and sign * best <= sign * worst:
        raise InputError(
            f"For '{name}' {better} is better, but the best value ({best:g}) is not {better} than the worst "
            f"({worst:g}). Correct the values or the direction."
        )
    for levels in (indicator.levels, *(own.levels for own in indicator.classes)):
        if len(levels) not in (0, len(LEVEL_NAMES)):
            raise InputError(f"'{name}' needs thresholds for all of levels I, II and III, or for none.")
        if list(levels) != sorted(levels, key=lambda level: -sign * level):
            raise InputError(
                f"For '{name}' {better} is better, so the thresholds must run from the strictest, level I, "
                "to the mildest, level III. Correct them or the direction."
            )
    if indicator.restrictive and not indicator.is_graded and indicator.limit is None:
        raise InputError(f"'{name}' is restrictive, but has no benchmarks to meet. Give it some.")
