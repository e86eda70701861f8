"""One period against ordinary operation at like load."""

import numpy as np

from engine.data.plant import PlantData
from engine.explain.explanation import Explanation, Trend
from engine.explain.like_load import LikeLoad
from engine.explain.rows import unit_rows
from engine.explain.slopes import Known
from engine.plant.tag import Tag


def usual_tag(plant: PlantData) -> Tag | None:
    """The one to explain where none is named: the stack's NOx, or else the target."""
    recipe = plant.recipe
    return recipe.description.stack.nox.tag or (recipe.tag(recipe.target) if recipe.target else None)


def explain_period(plant: PlantData, name: str, start: float, end: float, known: Known) -> Explanation:
    """From one position up to another. Raises an `InputError` where there is nothing to compare."""
    rows, tag = unit_rows(plant), plant.recipe.tag(name)
    inside, values = np.zeros(len(rows.clock), dtype=bool), rows.values(name)
    inside[rows.clock.slots(start, end)] = True
    usual = LikeLoad(rows, rows.in_use & ~inside).usual(values)
    hours = (float(rows.clock.seconds[each].sum()) / 3600 for each in (inside, ~inside))
    means = (float(np.nanmean(each[inside])) for each in (values, usual))
    trend = Trend(tag, rows.clock.positions[inside], values[inside], usual[inside])
    return Explanation(
        tag,
        start,
        end,
        rows.clock.dated,
        next(hours),
        next(hours),
        next(means),
        next(means),
        0,
        (),
        {},
        (),
        (trend,),
    )
