"""What a group does differently at like load, and what is alike in all groups and so only adds noise."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import interpolated
from engine.effects.effect import Effect
from engine.explain.groups.contrasts import Cells
from engine.explain.groups.grouping import RAMP, Grouping
from engine.explain.groups.outputs import Output
from engine.explain.like_load import SLIGHT
from engine.explain.rows import UnitRows
from engine.explain.slopes import CLEAR_ERRORS, Known, conditions, slopes_of
from engine.plant.tag import Quantity, Tag

_READ_SHARE = 0.8  # Of the cells. The gaps of a tag with fewer are too many to bridge.
_JOINT_TESTS = 5  # For one chance in a hundred, since a chance difference that is left in passes for real.
_RAMPS = "Ramps"
_RESULTS = (Quantity.REAGENT_FLOW, Quantity.HEAT_RATE, Quantity.MILL, Quantity.LOAD, Quantity.COUNTER)


@dataclass(frozen=True)
class Habit:
    """How far a group lies above the others in a tag. Mills and ramps have a title, and no `difference`.

    `effect` is what that is known to do to the output. It is NaN for a tag that merely differed.
    """

    title: str
    tags: tuple[Tag, ...]
    difference: float = np.nan
    effect: float = np.nan


class Habits:
    """The controls, the mills and the ramps in each group."""

    def __init__(self, rows: UnitRows, cells: Cells) -> None:
        self._rows, self._cells = rows, cells
        signals = [*(control.values for control in rows.controls), *conditions(rows).T]
        self._columns = np.column_stack([_usable(cells.means(each)) for each in signals])
        self._found, first = cells.screen(self._columns), len(rows.controls)
        last = first + len(rows.mills)
        self._conditions = {
            "Mills in service": np.arange(first, last),
            "Mill changes": np.array([last]),
            _RAMPS: np.array([last + 1, last + 2]),
        }

    def covariates(self, output: Output) -> FloatArray:
        """(cells, terms) in which the groups are alike: in each, and in what all do to the output."""
        tests = len(self._found)
        alike = np.array([not each.any_stands_out(tests) for each in self._found], dtype=bool)
        alike.resize(self._columns.shape[1], refcheck=False)
        for place, control in enumerate(self._rows.controls):
            alike[place] &= set(output.sources).isdisjoint(control.tags)
        for places in self._conditions.values():  # Some mills' shares tell those of the others.
            alike[places] = alike[places].all()
        terms = np.asarray(self._columns - self._columns.mean(axis=0))[:, alike]
        joint = self._cells.screen(self._cells.part(self._cells.means(output.values), terms))
        return terms[:, :0] if joint and joint[0].any_stands_out(_JOINT_TESTS) else terms

    def of(self, group: int, grouping: Grouping, output: Output, known: Known) -> tuple[Habit, ...]:
        """The largest known effect comes first, and the tags that merely differed last."""
        rows, cells = self._rows, self._cells
        told = {*output.sources, *grouping.tags, rows.load_tag, *(t for c in rows.controls for t in c.tags)}
        others = [t for t in rows.described.tags if t not in told and not _is_result(t)]
        read = np.reshape([_usable(cells.means(rows.values(t.name))) for t in others], (-1, len(cells))).T
        found = [*self._found, *cells.screen(read)]
        sizes, margins = np.array([each.excess(group, each.shares, len(found)) for each in found]).T
        differs = np.abs(sizes) > np.maximum(margins, SLIGHT * np.hstack([self._columns, read]).std(axis=0))
        first = len(self._found)
        habits = []
        slopes = slopes_of(rows, output.sources, output.values, known) if differs[:first].any() else None
        for place, (control, slope) in enumerate(
            zip(rows.controls, slopes.controls, strict=True) if slopes else ()
        ):
            if differs[place] and {*output.sources, *grouping.tags}.isdisjoint(control.tags):
                effect = slope.per_unit * sizes[place] if isinstance(slope, Effect) else np.nan
                habits.append(Habit(control.title, control.read, sizes[place], effect))
        for title, places in self._conditions.items():
            if slopes and (title, grouping.by) != (_RAMPS, RAMP) and differs[places].any():
                own, change = places - len(rows.controls), sizes[places]
                effect, variance = (
                    slopes.coefficients[own] @ change,
                    slopes.covariance[own][:, own] @ change @ change,
                )
                effect = effect if effect**2 > CLEAR_ERRORS**2 * variance else np.nan
                habits.append(Habit(title, rows.mills * (title != _RAMPS), effect=effect))
        habits += [Habit(t.title, (t,), sizes[p]) for p, t in enumerate(others, first) if differs[p]]
        return tuple(sorted(habits, key=lambda habit: -np.nan_to_num(habit.effect, nan=-np.inf)))


def _is_result(tag: Tag) -> bool:
    return tag.is_reading and (tag.quantity.is_emission or tag.quantity in _RESULTS)


def _usable(means: FloatArray) -> FloatArray:
    """Without gaps. A tag with too many is all zero, which shows nothing."""
    return interpolated(means) if np.isfinite(means).mean() >= _READ_SHARE else np.zeros(len(means))
