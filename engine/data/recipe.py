"""How raw data is made fit to model. A recipe is stored with each model and applied again to new files.

A *position* is a place on the time axis: seconds since 1970 on the plant's clock, or the row number (from 0)
where the data has no clock.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Literal, Self

from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.formula import Formula, parse_formula
from engine.plant.description import Description
from engine.plant.tag import Role, Tag
from engine.plant.timeline import Step


class Fault(StrEnum):
    """What cleaning looks for, in the order in which it looks."""

    SENTINEL = "sentinel"
    RANGE = "range"
    OFF = "off"
    OUTAGE = "outage"
    PURGE = "purge"
    SPIKE = "spike"
    FROZEN = "frozen"


class Action(StrEnum):
    """What becomes of a faulty reading."""

    EXCLUDE = "exclude"
    REPLACE = "replace"
    CLIP = "clip"
    KEEP = "keep"


@dataclass(frozen=True)
class CleaningRule:
    """A rule without a tag holds for every tag that can have the fault; one with a tag overrides it."""

    fault: Fault
    action: Action
    tag: str | None = None


DEFAULT_CLEANING = (
    CleaningRule(Fault.SENTINEL, Action.EXCLUDE),
    CleaningRule(Fault.RANGE, Action.EXCLUDE),
    CleaningRule(Fault.OFF, Action.CLIP),
    CleaningRule(Fault.OUTAGE, Action.EXCLUDE),
    CleaningRule(Fault.PURGE, Action.REPLACE),
    CleaningRule(Fault.SPIKE, Action.REPLACE),
    CleaningRule(Fault.FROZEN, Action.EXCLUDE),
)


@dataclass(frozen=True)
class Exclusion:
    """The rows from position `start` to position `end`, both included, are left out."""

    start: float
    end: float


@dataclass(frozen=True)
class RowRule:
    """Only rows on which the tag is above, or below, the value are used."""

    tag: str
    side: Literal["above", "below"]
    value: float


@dataclass(frozen=True)
class Derived:
    """A tag that is worked out from the cleaned values of others.

    One with a `label` is 1 where that column of text has its `word`, and its `formula` only says so.
    """

    name: str
    formula: str
    label: str = ""
    word: str = ""


@dataclass(frozen=True)
class Split:
    """The positions at which the validation and the test period begin."""

    validation_from: float
    test_from: float


@dataclass(frozen=True)
class Recipe:
    """`tags` lists the raw tags and then the derived ones.

    `interval_s` is the time between rows that have no clock. Without a `split`, the usable rows are divided
    60/20/20. With `points`, each row is one steady test run, and nothing that concerns time applies.
    """

    tags: tuple[Tag, ...]
    cleaning: tuple[CleaningRule, ...] = DEFAULT_CLEANING
    exclusions: tuple[Exclusion, ...] = ()
    row_rules: tuple[RowRule, ...] = ()
    derived: tuple[Derived, ...] = ()
    interval_s: float | None = None
    resample: Step | None = None
    split: Split | None = None
    points: bool = False

    def __post_init__(self) -> None:
        counts = Counter(tag.plain_title.casefold() for tag in self.tags)
        marks = ((tag, counts[tag.plain_title.casefold()] > 1) for tag in self.tags)
        tags = (
            tag if tag.has_namesake == shared else replace(tag, has_namesake=shared) for tag, shared in marks
        )
        object.__setattr__(self, "tags", tuple(tags))

    @cached_property
    def _by_name(self) -> dict[str, Tag]:
        return {tag.name: tag for tag in self.tags}

    @cached_property
    def description(self) -> Description:
        return Description(self.tags, frozenset(each.name for each in self.derived))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    @property
    def target(self) -> str | None:
        return next(iter(self.with_role(Role.TARGET)), None)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The controls and disturbances, in the order of the file."""
        return self.with_role(Role.CONTROL, Role.DISTURBANCE)

    @property
    def outputs(self) -> tuple[str, ...]:
        """Every modelled tag: the target, then the constraints."""
        return self.with_role(Role.TARGET) + self.with_role(Role.CONSTRAINT)

    @property
    def levels(self) -> tuple[Derived, ...]:
        """The tags that stand for the words of a test's text columns."""
        return tuple(each for each in self.derived if each.label)

    def with_role(self, *roles: Role) -> tuple[str, ...]:
        return tuple(tag.name for tag in self.tags if tag.role in roles)

    def tag(self, name: str) -> Tag:
        if name not in self._by_name:
            raise InputError(f"There is no tag '{name}'. The data has {quoted(self.names, 12)}.")
        return self._by_name[name]

    def title(self, name: str | None) -> str:
        """A tag that has since gone keeps its name."""
        return self._by_name[name].title if name in self._by_name else name or ""

    def titles(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.title(name) for name in names}

    def formula(self, name: str) -> str | None:
        """The formula of a derived tag; None for a raw one."""
        return next((derived.formula for derived in self.derived if derived.name == name), None)

    def with_tag(self, changed: Tag) -> Self:
        """Put `changed` in place of the tag of its name. A new target leaves the old one ignored."""

        def updated(tag: Tag) -> Tag:
            if tag.name == changed.name:
                return changed
            return replace(tag, role=Role.IGNORED) if tag.role is changed.role is Role.TARGET else tag

        return replace(self, tags=tuple(map(updated, self.tags)))

    def rule(self, fault: Fault, tag: str | None = None) -> CleaningRule:
        """The rule in force for one tag, or for tags in general."""
        rules = {rule.tag: rule for rule in self.cleaning if rule.fault is fault}
        return rules.get(tag) or rules.get(None) or CleaningRule(fault, Action.KEEP)

    def with_rule(self, rule: CleaningRule) -> Self:
        rules = {(known.fault, known.tag): known for known in (*self.cleaning, rule)}
        return replace(self, cleaning=tuple(rules.values()))


def formula_of(recipe: Recipe, name: str) -> Formula | None:
    """A derived tag's formula, which may read only the tags before it."""
    text = next((each.formula for each in recipe.derived if each.name == name and not each.label), None)
    return None if text is None else parse_formula(text, recipe.names[: recipe.names.index(name)])


def with_sources(recipe: Recipe, names: Iterable[str]) -> set[str]:
    """These tags, and all that they are derived from."""
    found = set(names)
    for derived in reversed(recipe.derived):
        if derived.name in found and (formula := formula_of(recipe, derived.name)):
            found.update(formula.tags)
    return found


def raw_sources(recipe: Recipe, names: Iterable[str]) -> list[str]:
    """The tags of the file that these tags need, in the file's order."""
    found = with_sources(recipe, names)
    return [name for name in recipe.names if name in found and recipe.formula(name) is None]


def outcomes(recipe: Recipe) -> frozenset[str]:
    """The tags that would give a modelled tag away: itself, its readings, and what is derived from them.

    NOx at reference oxygen makes the NOx reading an outcome, but not the O2 that it is corrected with.
    """
    feeding = with_sources(recipe, recipe.inputs)
    found = set(recipe.outputs)
    for output in recipe.outputs:
        sources = raw_sources(recipe, [output])
        emissions = [name for name in sources if recipe.tag(name).quantity.is_emission]
        found.update(emissions or [name for name in sources if name not in feeding])
    found.update(derived.name for derived in recipe.derived if with_sources(recipe, [derived.name]) & found)
    return frozenset(found)
