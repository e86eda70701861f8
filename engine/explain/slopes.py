"""What the controls, the mills and the ramps do to a tag, without a model.

A level says little, since a control may stand where it does because of the tag. So the tag's changes from one
block of ten minutes to another are regressed on the changes of all of these and of the load.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, block_means
from engine.core.blas import on_one_thread
from engine.core.constants import Z_90
from engine.core.series import BLOCK_S, median, rows_in, scatter
from engine.effects.effect import Basis, Effect, Unknown, is_tested
from engine.effects.evidence import FEWEST_MOVES
from engine.effects.operating_curves import curve_terms, regression
from engine.effects.response import log_floor_of
from engine.effects.significance import NOX_SIGNS
from engine.explain.rows import Control, UnitRows
from engine.plant.tag import Quantity, Tag

Known = Mapping[str, Sequence[Effect | Unknown]]
"""What tests and advice have found of the controls, by the name of the output."""

CLEAR_ERRORS = 3.0
"""Standard errors from zero. Of a dozen controls that do nothing, one passes it in one case of thirty."""

_SIGNS = {Quantity.NOX: NOX_SIGNS, Quantity.CO: {Quantity.OXYGEN: -1}}
_CHANGES_PER_TERM = 5  # With fewer, a regression's errors cannot be trusted.
_CLUSTER = 12  # Blocks. Errors that lie further apart are taken to be independent.
_MOVE = 4.0  # Times a control's usual change. Noise and wandering stay below it.
_TWINS = 0.9  # The correlation from which two controls move as one.
_LOOP = 0.25  # The correlation with the tag's earlier changes from which a control is taken to answer it.


@dataclass(frozen=True, eq=False)
class Slopes:
    """`controls` go with the rows' own, and hold where the tag stands at `level`.

    An emission changes by shares of itself plus a `floor`. `coefficients` and their `covariance` are for each
    mill's share, a mill change, a ramp up and a ramp down, in the tag's unit at that level.
    """

    level: float
    floor: float | None
    controls: tuple[Effect | Unknown, ...]
    coefficients: FloatArray
    covariance: FloatArray

    def gain(self, usual: FloatArray, values: FloatArray) -> FloatArray:
        """How much larger than at `level` the effects are on the way from the `usual` values to these."""
        if self.floor is None:
            return np.ones(len(values))
        low, high = (each.clip(0) + self.floor for each in (usual, values + 1e-6 * self.floor))
        return np.asarray((high - low) / np.log(high / low) / (self.level + self.floor))


def conditions(rows: UnitRows) -> FloatArray:
    """(slots, terms): those that `Slopes.coefficients` are for."""
    return np.column_stack([rows.shares, rows.mill_change, rows.ramp.clip(0), -rows.ramp.clip(None, 0)])


@on_one_thread()
def slopes_of(rows: UnitRows, tags: Sequence[Tag], values: FloatArray, known: Known) -> Slopes:
    """`values` are those of one tag, or the mean of several that measure the same, such as two inlets."""
    level = median(values)
    floor = log_floor_of(values) if tags[0].quantity.is_emission and level > 0 else None
    scaled = values if floor is None else (level + floor) * np.log(values.clip(0) + floor)
    size = rows_in(BLOCK_S, rows.clock.step_s)
    # Short blocks are compared across one more, in which the furnace and the analyser settle.
    apart = 2 if rows.clock.step_s <= BLOCK_S else 1

    def changes(columns: FloatArray) -> FloatArray:
        means = block_means(np.where(rows.in_use, columns.T, np.nan).T, size)
        return np.asarray(means[apart:] - means[:-apart])

    loads = curve_terms(rows.load) if rows.in_use.any() else np.ones((len(values), 1))
    output, own = changes(scaled), conditions(rows)
    others = np.nan_to_num(changes(np.column_stack([own, loads])))
    moved = np.reshape([changes(each.values) for each in rows.controls], (-1, len(output))).T
    earlier = np.nan_to_num(np.roll(output, apart))
    used = np.isfinite(output)
    output, others, moved, earlier = (np.nan_to_num(each[used]) for each in (output, others, moved, earlier))
    count = own.shape[1]
    if len(output) < _CHANGES_PER_TERM * (others.shape[1] + moved.shape[1]):
        found: list[Effect | Unknown] = [Unknown(c.tag, "There are too few rows.") for c in rows.controls]
        coefficients, covariance = np.zeros(count), np.eye(count)
    else:
        # What is left of a control beside its load curve is its own.
        table = np.column_stack([moved, earlier])
        table -= others @ regression(others, table)
        leaders = _leaders(rows.controls, table[:, :-1])
        leading = np.equal(leaders, np.arange(len(leaders)))
        coefficients, covariance = _fit(np.column_stack([others, moved * leading]), output)
        sizes, errors = (each[others.shape[1] :] for each in (coefficients, np.sqrt(covariance.diagonal())))
        found = [
            _judged(control, tags[0], sizes[place], errors[place], table[:, place], table[:, -1], apart)
            if leading[place]
            else Unknown(control.tag, "It moves with another.", rows.controls[leaders[place]].tag.title)
            for place, control in enumerate(rows.controls)
        ]
    saved = [effect for tag in tags for effect in known.get(tag.name, ())]
    effects = tuple(_preferred(*pair, saved) for pair in zip(rows.controls, found, strict=True))
    return Slopes(level, floor, effects, coefficients[:count], covariance[:count, :count])


def _leaders(controls: Sequence[Control], moves: FloatArray) -> list[int]:
    """For each control, the first of its kind with which it always moves, which may be itself."""
    leaders: list[int] = []
    for place, control in enumerate(controls):
        alike = (each for each in leaders if controls[each].tag.quantity is control.tag.quantity)
        leaders.append(next((e for e in alike if _correlation(moves[:, e], moves[:, place]) > _TWINS), place))
    return leaders


def _correlation(first: FloatArray, second: FloatArray) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or np.inf))


def _fit(columns: FloatArray, output: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Least squares, with the covariance from errors that are summed in clusters."""
    coefficients = regression(columns, output)
    scale = np.linalg.norm(columns, axis=0).clip(1e-12)
    inverse = np.linalg.pinv((columns / scale).T @ (columns / scale), 1e-9, hermitian=True)
    inverse /= np.outer(scale, scale)
    errors = output - columns @ coefficients
    pulls = np.add.reduceat(columns * errors[:, None], np.arange(0, len(errors), _CLUSTER)) @ inverse
    # A term that moved only once fits its own error, and would seem certain.
    return coefficients, pulls.T @ pulls + inverse * errors.var()


def _judged(
    control: Control, output: Tag, size: float, error: float, own: FloatArray, earlier: FloatArray, apart: int
) -> Effect | Unknown:
    tag, sign = control.tag, _SIGNS.get(output.quantity, {}).get(control.tag.quantity, 0)
    large: BoolArray = np.abs(own) > _MOVE * scatter(own[np.abs(own) <= 3 * np.median(np.abs(own)) * _MOVE])
    moves = int(large.sum()) // apart
    if abs(_correlation(own, earlier)) > _LOOP:
        return Unknown(tag, f"It answers '{output.title}', so its effect is not known.")
    if moves < FEWEST_MOVES and not sign:
        return Unknown(tag, "It has made too few distinct moves.")
    if (sign * size if sign else abs(size)) <= CLEAR_ERRORS * error or not error:
        return Unknown(tag, "Its moves show no clear effect.")
    return Effect(tag, Basis.MOVES, size, size - Z_90 * error, size + Z_90 * error, moves)


def _preferred(
    control: Control, own: Effect | Unknown, saved: Sequence[Effect | Unknown]
) -> Effect | Unknown:
    """A test stands above the advisor's closer look at the moves, and that above this one."""
    theirs = [each for each in saved if each.tag.name in {tag.name for tag in control.tags}]
    best = max(theirs, key=is_tested, default=own)
    return (
        Unknown(control.tag, best.doubt)
        if isinstance(best, Effect) and best.doubt
        else replace(best, tag=control.tag)
    )
