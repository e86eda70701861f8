"""The groups of one grouping compared: their figures, the worst, and what it does differently."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.blas import on_one_thread
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import figure
from engine.data.log import Log
from engine.explain.groups.contrasts import Contrasts, cells_for
from engine.explain.groups.grouping import MILLS, RAMP, grouping_of
from engine.explain.groups.habits import Habit, Habits
from engine.explain.groups.mills import MillBands, MillRanking
from engine.explain.groups.outputs import furnace_nox, other_outputs, output_of
from engine.explain.groups.ramps import RampCosts, ramp_costs
from engine.explain.rows import unit_rows
from engine.explain.slopes import Known
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount


@dataclass(frozen=True)
class Figure:
    """A `mean` at like load, and its `effect` against all groups', with a 95% interval. NaN is not known."""

    mean: float = np.nan
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, kw_only=True)
class Group(Figure):
    """Its own figure is the tag's. Unless it is `repeated`, its effect cannot be told from drift."""

    name: str
    hours: float
    repeated: bool
    differs_from: tuple[str, ...]
    outputs: dict[str, Figure]


@dataclass(frozen=True)
class Worst:
    """The group that lies `excess` above the others in a `tag`. Its habits' effects are on `explained`."""

    name: str
    tag: Tag
    excess: float
    explained: Tag
    habits: tuple[Habit, ...]

    @property
    def sentence(self) -> str:
        """On its main habit."""
        habit = next((each for each in self.habits if not each.effect < 0), None)
        if habit is None:
            return "No tag shows why."
        if np.isnan(habit.difference):
            told = f"It differs in {habit.title.lower()}"
        else:
            way = "higher" if habit.difference > 0 else "lower"
            told = f"Its {habit.title} is {amount(abs(habit.difference), habit.tags[0], 2)} {way}"
        if np.isnan(habit.effect):
            return f"{told}, which is not shown to be the cause."
        of = "" if self.explained == self.tag else f" of {self.explained.title}"
        return f"{told}, which accounts for {amount(habit.effect, self.explained, 2)}{of}."

    @property
    def table(self) -> ResultTable:
        columns = (
            Column("title", f"{self.name} differs in"),
            Column("difference", "From the others", Kind.NUMBER),
            Column("effect", f"Effect on {self.explained.title}", Kind.NUMBER, self.explained.unit),
        )
        return ResultTable(columns, [_habit_row(each) for each in self.habits])


def _habit_row(habit: Habit) -> Row:
    size = amount(habit.difference, habit.tags[0], 2, signed=True) if np.isfinite(habit.difference) else ""
    effect = Marked(None, "Not shown to be a cause", "muted") if np.isnan(habit.effect) else habit.effect
    return {"title": habit.title, "difference": Marked(habit.difference, size), "effect": effect}


@dataclass(frozen=True)
class GroupComparison:
    """The `tag` in each group. `outputs` are the other things compared, by the keys of `Group.outputs`."""

    tag: Tag
    by: str
    title: str
    groups: tuple[Group, ...]
    outputs: dict[str, Tag]
    worst: Worst | None = None
    mills: MillRanking | None = None
    ramps: RampCosts | None = None

    @property
    def sentence(self) -> str:
        if worst := self.worst:
            size = f"{worst.tag.title} is {amount(worst.excess, worst.tag, 2)} above the others at like load"
            why = worst.sentence if self.by != MILLS else ""
            return f"{self.title} '{worst.name}' is the worst: {size}. {why}".strip()
        known = sorted((each for each in self.groups if np.isfinite(each.effect)), key=lambda g: g.effect)
        low, high = known[0], known[-1]
        gap = amount(high.effect - low.effect, self.tag, 2)
        if not any(each.repeated for each in known):
            told = f"At like load, {self.tag.title} is {gap} higher in '{high.name}' than in '{low.name}'."
            return f"{told} That cannot be told from drift, unless each is run more than once."
        if low.differs_from:
            size = f"{self.tag.title} is {amount(-low.effect, self.tag, 2)} below the mean at like load"
            return f"No group stands out as the worst. In '{low.name}', {size}."
        return f"No group stands out in {self.tag.title} at like load."

    @property
    def charted(self) -> tuple[Tag, dict[str, Figure]]:
        """What the headline speaks of, by group. Behind a loop that holds the NOx, that is the reagent."""
        tag = self.worst.tag if self.worst else self.tag
        key = next((key for key, each in self.outputs.items() if each == tag), None)
        return tag, {group.name: group.outputs[key] if key else group for group in self.groups}

    @property
    def notes(self) -> list[str]:
        return [each.sentence for each in (self.mills, self.ramps) if each]

    @property
    def table(self) -> ResultTable:
        columns = (
            Column("name", self.title),
            Column("hours", "Hours", Kind.HOURS),
            Column("mean", self.tag.title, Kind.NUMBER, self.tag.unit, note="At like load"),
            Column("effect", "Against the mean", Kind.NUMBER),
            Column("low", "95% from", Kind.NUMBER),
            Column("high", "to", Kind.NUMBER),
            *(Column(key, tag.title, Kind.NUMBER, tag.unit) for key, tag in self.outputs.items()),
            Column("verdict", "Verdict"),
        )
        return ResultTable(columns, [self._row(each) for each in self.groups]).without_empty()

    def _row(self, group: Group) -> Row:
        verdict = Marked("")
        if self.worst and self.worst.name == group.name:
            verdict = Marked("Worst", tone="bad")
        elif np.isnan(group.effect):
            verdict = Marked("Too few readings at like load", tone="muted")
        elif not group.repeated:
            verdict = Marked("Cannot be told from drift", tone="muted")
        others = {
            key: Marked(each.mean, f"{figure(each.mean)} ± {figure(each.high - each.effect, 2)}")
            for key, each in group.outputs.items()
            if np.isfinite(each.mean)
        }
        own = {key: getattr(group, key) for key in ("name", "hours", "mean", "effect", "low", "high")}
        return {**own, **others, "verdict": verdict}

    @property
    def tables(self) -> dict[str, ResultTable]:
        """Those that have rows, by a short title."""
        parts = {
            "Groups": self,
            "The worst": self.worst,
            "Mills by load": self.mills,
            "Over the limit": self.ramps,
        }
        return {title: table for title, part in parts.items() if part and (table := part.table).rows}


@on_one_thread()
def compare_groups(
    log: Log, name: str, by: str, known: Known, shifts: Sequence[float] = ()
) -> GroupComparison:
    """`by` is one of `groupings(log)`, and `shifts` the hours at which they begin, if not the unit's own."""
    rows, grouping, tag = unit_rows(log.plant), grouping_of(log, by, shifts), log.plant.recipe.tag(name)
    if tag == rows.load_tag:
        raise InputError(f"Groups are compared at like '{tag.title}', so choose another tag.")
    names, own = grouping.names, output_of(rows, [tag])
    hours = np.bincount(grouping.codes + 1, rows.clock.seconds, len(names) + 1)[1:] / HOUR_S
    if np.count_nonzero(hours) < 2:
        raise InputError(f"While the unit runs, '{grouping.title}' does not change, so it makes no groups.")
    cells = cells_for(rows, grouping.codes, len(names), own.values)
    habits = None if cells.plain else Habits(rows, cells)
    outputs, neutral = {"tag": own, **dict(other_outputs(rows, tag))}, habits.neutral(own) if habits else None
    found = {
        key: each for key, o in outputs.items() if (each := cells.compare(cells.means(o.values), neutral))
    }
    if "tag" not in found:
        raise InputError(f"'{tag.title}' has too few readings to compare the groups. Add more days of data.")
    figures, differing = (
        {key: _figures(each, outputs[key].tag) for key, each in found.items()},
        found["tag"].differing,
    )
    groups = tuple(
        Group(
            **vars(figures["tag"][place]),
            name=names[place],
            hours=hours[place],
            repeated=bool(found["tag"].repeated[place]),
            differs_from=tuple(names[other] for other in np.flatnonzero(differing[place])),
            outputs={key: each[place] for key, each in figures.items() if key != "tag"},
        )
        for place in np.flatnonzero(hours)
    )
    others = {key: outputs[key].tag for key in found if key != "tag"}
    result, nox = GroupComparison(tag, grouping.by, grouping.title, groups, others), furnace_nox(rows, tag)
    # Behind a loop that holds the NOx, what the furnace does shows in the reagent. The clearer one counts.
    is_held = tag.quantity is Quantity.NOX and not rows.described.is_untreated(tag) and "reagent" in found
    excesses = {
        (key, place): found[key].excess(place, found[key].shares)
        for key in ("tag", "reagent")[: 1 + is_held]
        if (place := found[key].worst) is not None
    }
    if habits and excesses:
        (key, place), (excess, _) = min(excesses.items(), key=lambda each: each[1][1] / each[1][0])
        explained = nox if nox and key == "reagent" else own
        why = habits.of(place, grouping, explained, known) if grouping.by != MILLS else ()
        result = replace(result, worst=Worst(names[place], outputs[key].tag, excess, explained.tag, why))
    if grouping.by == MILLS and nox:
        with suppress(InputError):
            result = replace(result, mills=MillBands(rows, nox).ranking())
    return replace(result, ramps=ramp_costs(rows, tag)) if grouping.by in (MILLS, RAMP) else result


def _figures(found: Contrasts, tag: Tag) -> list[Figure]:
    """A group that ran only where an emission is high, as CO may be, can lie lower than the whole mean."""
    effects, margins, means = found.effects, found.margins(), found.mean + found.effects
    means[(means < 0) & tag.quantity.is_emission] = np.nan
    return [
        Figure(*row) for row in np.array([means, effects, effects - margins, effects + margins]).T.tolist()
    ]
