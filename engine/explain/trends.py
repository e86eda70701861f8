"""What to plot beside an explanation, and in its place where a period cannot be explained."""

from dataclasses import dataclass

import numpy as np

from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.data.plant import PlantData
from engine.explain.explanation import Explanation, Reason, Trend
from engine.explain.rows import clock_for, unit_rows
from engine.plant.measures import same_unit
from engine.plant.operation import Operating

_AROUND_S = 2 * HOUR_S
_CAUSES = {Operating.STARTING: "Start-up", Operating.STOPPING: "Shutdown"}
_NEARLY_ALL = 0.9  # Of the record's slots.
_THROUGHOUT = (
    "This period covers the whole record, so no other time compares with it. "
    "Explain a high part of the trend, or see under Groups which mills, hours or crews raise it."
)


@dataclass(frozen=True, eq=False)
class Refusal:
    """Why there is no explanation, with the `trends` that there are, and `causes` to offer for the log."""

    headline: str
    start: float = 0
    end: float = 0
    dated: bool = False
    trends: tuple[Trend, ...] = ()
    causes: tuple[str, ...] = ()


def refusal_of(plant: PlantData, name: str, start: float, end: float, reason: str) -> Refusal:
    """With the tag and the load as they were recorded, in starts and stops too."""
    try:
        tag, whole = plant.recipe.tag(name), clock_for(plant)
    except InputError:
        return Refusal(reason)
    if not len(whole.positions[whole.slots(start, end := min(end, whole.position(whole.end)))]):
        return Refusal(reason)
    more = max(end - start, whole.position(_AROUND_S))
    rows = unit_rows(plant, (start - more, end + more))
    clock, stack = rows.clock, rows.stack
    inside, around = clock.slots(start, end), clock.slots(start - more, end + more)
    positions = clock.positions[around]
    trends = tuple(
        Trend(each, positions, values, np.nan * positions)
        for each in dict.fromkeys(filter(None, [tag, rows.load_tag]))
        if np.isfinite(values := stack.plausible(each.name)[around]).any()
    )
    states = clock.placed(stack.record.operation.states.astype(np.float64))[inside]
    causes = tuple(cause for state, cause in _CAUSES.items() if (states == state).any())
    is_all = inside.stop - inside.start >= _NEARLY_ALL * len(whole)
    is_read = tag != rows.load_tag and np.isfinite(rows.values(name)).any()
    return Refusal(_THROUGHOUT if is_all and is_read else reason, start, end, clock.dated, trends, causes)


def panels(found: Explanation) -> list[list[Trend]]:
    """The trends of each plot. A suspect analyser shares its plot with those that contradict it."""
    plots = {trend.tag.name: [trend] for trend in found.trends}
    for cause in (each for each in found.causes[:1] if each.reason is Reason.ANALYSER):
        suspect = plots.get(cause.tags[0].name, [])
        for witness in cause.witnesses:
            if suspect and same_unit(witness.unit, suspect[0].tag.unit):
                suspect += plots.pop(witness.name, [])
    return list(plots.values())
