"""The groups of one grouping compared: their figures, the worst, and what it does differently."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.blas import on_one_thread
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.table import Column, Kind, Marked, ResultTable, Row
from engine.core.text import give_or_take
from engine.data.log import Log
from engine.explain.groups.contrasts import Contrasts, cells_for
from engine.explain.groups.grouping import HOUR, MILLS, RAMP, SHIFT, WEEKDAY, grouping_of
from engine.explain.groups.habits import Habit, Habits
from engine.explain.groups.mills import MillBands, MillRanking
from engine.explain.groups.outputs import furnace_nox, other_outputs, output_of
from engine.explain.groups.ramps import RampCosts, ramp_costs
from engine.explain.rows import UNTIMED, unit_rows
from engine.explain.slopes import Known
from engine.plant.clock import moment_text
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount

_WASTES = (Quantity.REAGENT_FLOW, Quantity.UNBURNT_CARBON)
_FURNACE_SHARE = 1 / 3  # Of the stack's rise, both as shares. With less, the furnace is not its main cause.


@dataclass(frozen=True)
class Figure:
    """A `mean` at like load, and its `effect` against all groups', with a 95% interval. NaN is not known."""

    mean: float = np.nan
    effect: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, kw_only=True)
class Group(Figure):
    """Its own figure is the tag's. Unless it is `repeated`, its effect includes any drift."""

    name: str
    hours: float
    rows: int
    repeated: bool
    differs_from: tuple[str, ...]
    outputs: dict[str, Figure]


@dataclass(frozen=True)
class Worst:
    """The group that lies `excess` above the others in a `tag`. Its habits' effects are on `explained`.

    `furnace` is the share by which the furnace's NOx lies higher, where that is too little to be the cause.
    """

    name: str
    tag: Tag
    excess: float
    explained: Tag
    habits: tuple[Habit, ...]
    furnace: float = np.nan

    @property
    def sentence(self) -> str:
        """On its main habit."""
        if np.isfinite(self.furnace):
            return f"{self.explained.title} differs by only {self.furnace:+.1%}, so look at the dosing."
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
        if self.explained == self.tag and habit.effect > self.excess:
            return f"{told}, which is enough to account for it."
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
    """The `tag` in each group. `outputs` are the other things compared, by the keys of `Group.outputs`.

    The headline speaks of the one whose key is `shown`, or else of the tag. Behind a loop that holds the NOx,
    the furnace shows in the reagent and at the inlet. The rows lie from `start` to `end`, as these are typed.
    """

    tag: Tag
    by: str
    title: str
    groups: tuple[Group, ...]
    outputs: dict[str, Tag]
    start: str
    end: str
    shown: str = ""
    worst: Worst | None = None
    mills: MillRanking | None = None
    ramps: RampCosts | None = None

    @property
    def superlative(self) -> str:
        """More is not worse in every tag. An efficiency has the quantity of a heat rate, but not its unit."""
        quantity = self.tag.quantity
        is_heat_rate = quantity is Quantity.HEAT_RATE and "/" in self.tag.unit
        return "worst" if quantity.is_emission or quantity in _WASTES or is_heat_rate else "highest"

    @property
    def sentence(self) -> str:
        if worst := self.worst:
            size = f"{worst.tag.title} is {amount(worst.excess, worst.tag, 2)} above the others at like load"
            why = worst.sentence if self.by != MILLS else ""
            return f"{self.title} '{worst.name}' is the {self.superlative}: {size}. {why}".strip()
        tag, figures = self.charted
        known = [each for each in self.groups if np.isfinite(figures[each.name].effect)]
        low, *_, high = sorted(known, key=lambda each: figures[each.name].effect)
        if not any(each.repeated for each in known):
            lowest, highest = figures[low.name], figures[high.name]
            size = amount(highest.effect - lowest.effect, tag, 2)
            gap = f"{size} higher in '{high.name}' than in '{low.name}'"
            if lowest.high < highest.low and not known[2:]:
                return f"At like load, {tag.title} is {gap}. That is more than its usual drift."
            return f"At like load, {tag.title} is {gap}. With so few runs, that may be drift."
        if low.differs_from:
            size = f"{tag.title} is {amount(-low.effect, tag, 2)} below the mean at like load"
            return f"No group stands out as the {self.superlative}. In '{low.name}', {size}."
        return f"No group stands out in {tag.title} at like load."

    @property
    def charted(self) -> tuple[Tag, dict[str, Figure]]:
        """What the headline speaks of, in the order of `listed`."""
        return self.outputs.get(self.shown, self.tag), {
            g.name: g.outputs.get(self.shown, g) for g in self.listed
        }

    @property
    def listed(self) -> list[Group]:
        """By the clock, or else from the highest down, with those that ran only once last."""
        if self.by in (HOUR, SHIFT, WEEKDAY):
            return list(self.groups)
        effects = np.array([each.outputs.get(self.shown, each).effect for each in self.groups])
        order = np.lexsort((-effects, ~np.array([each.repeated for each in self.groups])))
        return [self.groups[place] for place in order]

    @property
    def notes(self) -> list[str]:
        return [each.sentence for each in (self.mills, self.ramps) if each]

    @property
    def warnings(self) -> list[str]:
        return [UNTIMED] * bool(np.isnan(self.groups[0].hours))

    @property
    def table(self) -> ResultTable:
        tags = {self.shown: self.charted[0], "": self.tag, **self.outputs}
        note = "At like load, with the 95% interval of its distance from the mean"
        columns = (
            Column("name", self.title),
            Column("verdict", "Verdict"),
            Column("rows", "Rows", Kind.COUNT) if self.warnings else Column("hours", "Hours", Kind.HOURS),
            *(Column(key or "tag", t.title, Kind.NUMBER, t.unit, note=note) for key, t in tags.items()),
        )
        return ResultTable(columns, [self._row(each) for each in self.listed]).without_empty()

    def _row(self, group: Group) -> Row:
        verdict = Marked("")
        if self.worst and self.worst.name == group.name:
            verdict = Marked(
                self.superlative.capitalize(), tone="bad" if self.superlative == "worst" else None
            )
        elif np.isnan(group.effect):
            verdict = Marked("Not known", tone="muted", note="It has too few readings at like load.")
        elif not group.repeated:
            verdict = Marked(
                "Too few runs", tone="muted", note="Its figures include whatever else changed then."
            )
        figures = {"tag": group, **group.outputs}
        cells = {key: give_or_take(each.mean, each.high - each.effect) for key, each in figures.items()}
        return {"name": group.name, "verdict": verdict, "hours": group.hours, "rows": group.rows, **cells}

    @property
    def tables(self) -> dict[str, ResultTable]:
        """Those that have rows, by a short title."""
        parts = {
            "Groups": self,
            f"The {self.superlative}": self.worst,
            "Mills by load": self.mills,
            "Over the limit": self.ramps,
        }
        return {title: table for title, part in parts.items() if part and (table := part.table).rows}


@on_one_thread()
def compare_groups(
    log: Log,
    name: str,
    by: str,
    known: Known,
    shifts: Sequence[float] = (),
    span: tuple[float, float] = (-np.inf, np.inf),
) -> GroupComparison:
    """`by` is one of `groupings(log)`, and `shifts` the hours at which they begin, if not the unit's own.

    Only the rows from one position of the `span` up to the other count.
    """
    rows, grouping, tag = unit_rows(log.plant), grouping_of(log, by, shifts), log.plant.recipe.tag(name)
    clock = rows.clock
    inside = (span[0] <= clock.positions) & (clock.positions < span[1])
    if not inside.any():
        raise InputError("No rows lie in this period. It must be inside the data, and end after it begins.")
    if tag == rows.load_tag:
        raise InputError(f"Groups are compared at like '{tag.title}', so choose another tag.")
    names, own, codes = grouping.names, output_of(rows, [tag]), np.where(inside, grouping.codes, -1)
    counts = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    hours = np.bincount(codes + 1, clock.seconds, len(names) + 1)[1:] / (HOUR_S if rows.timed else np.nan)
    if np.count_nonzero(counts) < 2:
        when = "While the unit runs" if inside.all() else "In this period"
        raise InputError(f"{when}, '{grouping.title}' does not change, so it makes no groups.")
    cells = cells_for(rows, codes, len(names), own.values)
    habits = None if cells.unadjusted else Habits(rows, cells)
    outputs, covariates = (
        {"tag": own, **dict(other_outputs(rows, tag))},
        habits.covariates(own) if habits else None,
    )
    found = {
        key: each for key, o in outputs.items() if (each := cells.compare(cells.means(o.values), covariates))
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
            rows=int(counts[place]),
            repeated=bool(found["tag"].repeated[place]),
            differs_from=tuple(names[other] for other in np.flatnonzero(differing[place])),
            outputs={key: each[place] for key, each in figures.items() if key != "tag"},
        )
        for place in np.flatnonzero(counts)
    )
    others = {key: outputs[key].tag for key in found if key != "tag"}
    start, end = (moment_text(each, clock.dated) for each in clock.positions[inside][[0, -1]])
    result = GroupComparison(tag, grouping.by, grouping.title, groups, others, start, end)
    nox = furnace_nox(rows, tag)
    # Behind a loop that holds the NOx, what the furnace does shows in the reagent. The clearer one counts.
    is_held = tag.quantity is Quantity.NOX and not rows.described.is_untreated(tag) and "reagent" in found
    excesses = {
        (key, place): found[key].excess(place, found[key].shares)
        for key in ("tag", "reagent")[: 1 + is_held]
        if (place := found[key].worst) is not None
    }
    if habits and excesses:
        (key, place), (excess, _) = min(excesses.items(), key=lambda each: each[1][1] / each[1][0])
        explained, furnace = nox if nox and is_held else own, np.nan
        if is_held and key == "tag" and (inlet := found.get("nox")):
            rise = inlet.excess(place, inlet.shares)[0] / inlet.mean
            furnace = rise if rise < _FURNACE_SHARE * excess / found[key].mean else np.nan
        why = (
            habits.of(place, grouping, explained, known) if grouping.by != MILLS and np.isnan(furnace) else ()
        )
        worst = Worst(names[place], outputs[key].tag, excess, explained.tag, why, furnace)
        result = replace(result, worst=worst, shown=key * (key != "tag"))
    elif is_held and "nox" in found and not found["tag"].repeated.any():
        result = replace(result, shown="nox")
    if grouping.by == MILLS and nox:
        with suppress(InputError):
            result = replace(result, mills=MillBands(rows, nox, inside).ranking())
    has_minutes = rows.timed and grouping.by in (MILLS, RAMP)
    return replace(result, ramps=ramp_costs(rows, tag, inside)) if has_minutes else result


def _figures(found: Contrasts, tag: Tag) -> list[Figure]:
    """A group that ran only where an emission is high, as CO may be, can lie lower than the whole mean."""
    effects, margins, means = found.effects, found.margins(), found.mean + found.effects
    means[(means < 0) & tag.quantity.is_emission] = np.nan
    return [
        Figure(*row) for row in np.array([means, effects, effects - margins, effects + margins]).T.tolist()
    ]
