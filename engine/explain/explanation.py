"""Why a tag differed in a period: the parts of the difference, and the tags that show it."""

import math
from dataclasses import dataclass
from enum import StrEnum

from engine.core.arrays import FloatArray
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.plant.clock import moment_text
from engine.plant.tag import Tag
from engine.plant.wording import amount

_ROUNDING = 1e-9


class Stage(StrEnum):
    """Where a part of the difference arose, in the order of the gas's way."""

    FURNACE = "furnace"
    SCR = "scr"
    ANALYSER = "analyser"

    @property
    def heading(self) -> str:
        return "SCR" if self is Stage.SCR else self.value.capitalize()


class Reason(StrEnum):
    """The kind of a cause. It is a code, which may be saved."""

    ACTUATOR = "actuator"
    MILLS = "mills"
    MILL_CHANGE = "mill-change"
    RAMP = "ramp"
    REAGENT = "reagent"
    LATE_REAGENT = "late-reagent"
    SET_POINT = "set-point"
    CATALYST = "catalyst"
    COLD = "cold"
    ANALYSER = "analyser"


@dataclass(frozen=True)
class Cause:
    """`effect` is in the explained tag's unit. `title` is a few words, and `detail` says what shows it."""

    stage: Stage
    reason: Reason
    title: str
    tags: tuple[Tag, ...]
    effect: float
    detail: str = ""


@dataclass(frozen=True)
class Difference:
    """A tag that differed from ordinary, and is not known to be a cause."""

    tag: Tag
    mean: float
    ordinary: float


@dataclass(frozen=True, eq=False)
class Trend:
    """A tag around the period, with what is `ordinary` at each moment's load."""

    tag: Tag
    positions: FloatArray
    values: FloatArray
    ordinary: FloatArray


@dataclass(frozen=True)
class Step:
    """A bar of the waterfall, from `start` to `end`. The first and the last are levels, which start at 0."""

    title: str
    start: float
    end: float
    stage: Stage | None = None
    is_level: bool = False
    is_unexplained: bool = False
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Explanation:
    """The tag's `mean` over `hours` between two positions, against `ordinary_hours` at like load.

    Ordinary periods of that length stray by up to `margin`. `causes` begin with the main one. `stages` has
    what arose at each, where the tags tell. `trends` begin with the tag's own.
    """

    tag: Tag
    start: float
    end: float
    dated: bool
    hours: float
    ordinary_hours: float
    mean: float
    ordinary: float
    margin: float
    causes: tuple[Cause, ...]
    stages: dict[Stage, float]
    differed: tuple[Difference, ...]
    trends: tuple[Trend, ...]
    notes: tuple[str, ...] = ()

    @property
    def difference(self) -> float:
        return self.mean - self.ordinary

    @property
    def differs(self) -> bool:
        return abs(self.difference) > self.margin

    @property
    def unexplained(self) -> float:
        return self.difference - sum(cause.effect for cause in self.causes)

    @property
    def period(self) -> str:
        return " to ".join(moment_text(position, self.dated) for position in (self.start, self.end))

    @property
    def headline(self) -> str:
        level, first = f"{self.tag.title} was {amount(self.mean, self.tag)}", next(iter(self.causes), None)
        cause = f"{first.title} ({amount(first.effect, self.tag, 2, signed=True)})" if first else ""
        way = "above" if self.difference > 0 else "below"
        start = f"{level}, {amount(abs(self.difference), self.tag, 2)} {way} ordinary at like load."
        if not self.differs:
            start = f"{level} against {amount(self.ordinary, self.tag)}, which is not unusual at this load."
            if abs(self.unexplained) <= self.margin:
                return start + (f" Largest known effect: {cause}." if first else "")
            return f"{start} Yet the known causes leave {amount(self.unexplained, self.tag, 2, signed=True)}."
        if first is None or first.effect * self.difference < 0:
            return f"{start} No tag shows why."
        if self.unexplained / self.difference > 0.5:
            return f"{start} Most is unexplained. One cause: {cause}."
        return f"{start} Main cause: {cause}."

    @property
    def steps(self) -> list[Step]:
        """From ordinary to the period, along the gas's way. What is unexplained stands at its stage."""
        steps = [Step("Ordinary", 0, self.ordinary, is_level=True)]

        def add(title: str, size: float, stage: Stage | None, detail: str | None = None) -> None:
            if abs(size) > _ROUNDING * abs(self.ordinary):
                level = steps[-1].end
                steps.append(Step(title, level, level + size, stage, False, detail is None, detail or ""))

        for stage in Stage:
            own = [cause for cause in self.causes if cause.stage is stage]
            for cause in own:
                add(cause.title, cause.effect, stage, cause.detail)
            if stage in self.stages:
                add(f"Unexplained: {stage.heading}", self.stages[stage] - sum(c.effect for c in own), stage)
        add("Unexplained", self.mean - steps[-1].end, None)
        return [*steps, Step("This period", 0, self.mean, is_level=True)]

    @property
    def table(self) -> ResultTable:
        """The waterfall's parts, which add up to the total."""
        columns = (
            Column("stage", "Where"),
            Column("cause", "Cause"),
            Column("effect", "Effect", Kind.NUMBER, self.tag.unit),
            Column("detail", "Shown by"),
        )
        rows: list[Row] = [
            {
                "stage": step.stage.heading if step.stage else "",
                "cause": Marked("Unexplained", tone="muted") if step.is_unexplained else step.title,
                "effect": self._rounded(step.end - step.start),
                "detail": step.detail,
            }
            for step in self.steps[1:-1]
        ]
        return ResultTable(columns, rows, {"cause": "Difference", "effect": self._rounded(self.difference)})

    def _rounded(self, effect: float) -> Marked:
        """To the third digit of the largest part, so that the column can be added up by eye."""
        largest = max(abs(each) for each in (self.difference, self.margin, *(c.effect for c in self.causes)))
        return Marked(effect, f"{effect:+,.{max(2 - math.floor(math.log10(largest or 1)), 0)}f}")

    @property
    def differed_table(self) -> ResultTable:
        columns = (
            Column("tag", "Also differed, and not shown to be a cause"),
            Column("mean", "This period", Kind.NUMBER),
            Column("ordinary", "Ordinary", Kind.NUMBER),
        )
        rows = [vars(each) | {"tag": Marked(each.tag.name, each.tag.heading)} for each in self.differed]
        return ResultTable(columns, rows)
