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
_WORTH_NAMING = 0.25  # Of a difference that is mostly unexplained. A smaller cause would mislead.


class Stage(StrEnum):
    """Where a part of the difference arose, in the order of the gas's way."""

    LOAD = "load"
    FURNACE = "furnace"
    SCR = "scr"
    STACK = "stack"
    ANALYSER = "analyser"

    @property
    def heading(self) -> str:
        return "SCR" if self is Stage.SCR else self.value.capitalize()

    @property
    def colour(self) -> int:
        """Its number among the series' colours, in the window and in print."""
        return 1 + (Stage.FURNACE, Stage.SCR, Stage.ANALYSER, Stage.LOAD, Stage.STACK).index(self)


class Reason(StrEnum):
    """The kind of a cause. It is a code, which may be saved."""

    LOAD = "load"
    CONVERSION = "conversion"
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
    """`effect` is in the explained tag's unit. `title` is a few words, and `detail` says what shows it.

    The `witnesses` are no cause: they are the analysers to hold its tags against.
    """

    stage: Stage
    reason: Reason
    title: str
    tags: tuple[Tag, ...]
    effect: float
    detail: str = ""
    witnesses: tuple[Tag, ...] = ()


@dataclass(frozen=True)
class Difference:
    """A tag that differed from ordinary, and is not known to be a cause."""

    tag: Tag
    mean: float
    ordinary: float


@dataclass(frozen=True, eq=False)
class Trend:
    """A tag around the period, with what is `ordinary` at each moment's load, or `for_inlet` NOx too."""

    tag: Tag
    positions: FloatArray
    values: FloatArray
    ordinary: FloatArray
    for_inlet: bool = False

    @property
    def ordinary_title(self) -> str:
        return "Needed" if self.for_inlet else "Ordinary"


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
    what arose at each, where the tags tell. `trends` begin with the tag's own. Where the load is a cause,
    `ordinary` is over all loads. An exceedance's `tag` has its limit's unit.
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
    has_load: bool = True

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
        last = self.end - (not self.dated)  # Without a clock, the last row counts.
        return " to ".join(moment_text(position, self.dated) for position in (self.start, last))

    @property
    def headline(self) -> str:
        level, first = f"{self.tag.title} was {amount(self.mean, self.tag)}", next(iter(self.causes), None)
        cause = f"{first.title} ({self._signed(first.effect)})" if first else ""
        loads = " over all loads" if Stage.LOAD in self.stages else " at like load" * self.has_load
        if not self.differs and abs(self.unexplained) > self.margin:
            return f"{level}, {self._beyond(self.unexplained)} what the load and the settings explain."
        if not self.differs:
            start = f"{level} against {amount(self.ordinary, self.tag)}, which is not unusual{loads}."
            return start + (f" Largest known effect: {cause}." if first else "")
        start = f"{level}, {self._beyond(self.difference)} ordinary{loads}."
        if first is None or first.effect * self.difference < 0:
            return f"{start} No tag shows why."
        if self.unexplained / self.difference > 0.5:
            is_large = first.effect / self.difference > _WORTH_NAMING
            return f"{start} Most is unexplained." + f" One cause: {cause}." * is_large
        is_largest = first is max(self.causes, key=lambda each: each.effect / self.difference)
        return f"{start} {'Main cause' if is_largest else 'To mend first'}: {cause}."

    def _beyond(self, size: float) -> str:
        return f"{self._signed(size)[1:]} {'above' if size > 0 else 'below'}"

    def _signed(self, effect: float) -> str:
        """As the table has it, with the unit."""
        return f"{self.rounded(effect).text}{amount(0, self.tag).removeprefix('0')}"

    @property
    def steps(self) -> list[Step]:
        """From ordinary to the period, along the gas's way. What is unexplained comes last."""
        steps = [Step("Ordinary", 0, self.ordinary, is_level=True)]

        def add(title: str, size: float, stage: Stage | None, detail: str | None = None) -> None:
            if abs(size) > _ROUNDING * abs(self.ordinary):
                level = steps[-1].end
                steps.append(Step(title, level, level + size, stage, False, detail is None, detail or ""))

        for stage in Stage:
            for cause in (each for each in self.causes if each.stage is stage):
                add(cause.title, cause.effect, stage, cause.detail)
        for stage, size in self.stages.items():
            explained = sum(each.effect for each in self.causes if each.stage is stage)
            add(f"Unexplained: {stage.heading}", size - explained, stage)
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
                "effect": self.rounded(step.end - step.start),
                "detail": step.detail,
            }
            for step in self.steps[1:-1]
        ]
        return ResultTable(columns, rows, {"cause": "Difference", "effect": self.rounded(self.difference)})

    def rounded(self, effect: float) -> Marked:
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
