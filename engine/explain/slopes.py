"""What the controls, the mills and the ramps do to a tag, without a model.

A level says little, since a control may stand where it does because of the tag. So the tag's changes from one
block of ten minutes to another are regressed on the changes of all of these and of the load.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray, block_means, latest, true_runs
from engine.core.blas import on_one_thread
from engine.core.constants import Z_90
from engine.core.series import BLOCK_S, median, rows_in
from engine.effects.effect import Basis, Effect, Unknown, is_tested
from engine.effects.evidence import FEWEST_MOVES
from engine.effects.history.causes import hidden_shifts
from engine.effects.operating_curves import curve_terms, regression
from engine.effects.response import log_floor_of
from engine.effects.significance import NOX_SIGNS
from engine.explain.like_load import LikeLoad
from engine.explain.rows import Control, UnitRows
from engine.plant.tag import Quantity, Tag

Known = Mapping[str, Sequence[Effect | Unknown]]
"""What tests and advice have found of the controls, by the name of the output."""

CLEAR_ERRORS = 3.0
"""Standard errors from zero. Of a dozen controls that do nothing, one passes it in one case of thirty."""

_SIGNS = {Quantity.NOX: NOX_SIGNS, Quantity.CO: {Quantity.OXYGEN: -1}}
_LAG_S = 360.0  # The furnace and the analyser together show most of a move within this.
_LONGEST = 8  # Blocks. Across more, the coal may have changed as well.
_CHANGING_WEIGHT = 0.1  # The course of a mill change is too uneven to tell of anything else.
_CHANGES_PER_TERM, _LOAD_TERMS = 4, 9  # With fewer, a regression's errors cannot be trusted.
_CLUSTER = 12  # Blocks. Errors that lie further apart are taken to be independent.
_MOVE = 6.0  # Times a control's median change. Noise and wandering stay below it.
_LAYERS_DIFFER = 0.5  # Of their common slope.
_TWINS = 0.9  # The correlation from which two controls move as one.
_LOOP = 0.25  # The correlation with the tag's earlier changes from which a control is taken to answer it.
_LASTING = 0.25  # Of an effect. Hidden causes hardly mask more of it, but a loop does.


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
    return np.vstack([rows.shares.T, rows.mill_change, rows.ramp.clip(0), -rows.ramp.clip(None, 0)]).T


@on_one_thread()
def slopes_of(rows: UnitRows, tags: Sequence[Tag], values: FloatArray, known: Known) -> Slopes:
    """`values` are those of one tag, or the mean of several that measure the same, such as two inlets."""
    level = median(values)
    floor = log_floor_of(values) if tags[0].quantity.is_emission and level > 0 else None
    scaled = values if floor is None else (level + floor) * np.log(values.clip(0) + floor)
    size, own = rows_in(BLOCK_S, rows.clock.step_s), conditions(rows)

    def means(columns: FloatArray) -> FloatArray:
        return block_means(np.where(rows.in_use, columns.T, np.nan).T, size)

    # Each block is held against the last one before it in which no mill was changing.
    changing = ~(means(rows.mill_change.astype(float)) == 0)
    later, before = np.arange(1, len(changing)), latest(~changing)[:-1]
    used = (later - before <= _LONGEST) & np.isfinite(means(scaled)[later] + means(scaled)[before])
    later, before = later[used], before[used]
    weights = np.where(changing[later], _CHANGING_WEIGHT, 1 / np.sqrt(later - before))

    def changes(columns: FloatArray) -> FloatArray:
        blocks = means(columns)
        return np.asarray((np.nan_to_num(blocks[later] - blocks[before]).T * weights).T)

    count, controls = own.shape[1], rows.controls
    if len(later) < _CHANGES_PER_TERM * (count + len(controls) + _LOAD_TERMS):
        found: list[Effect | Unknown] = [Unknown(c.tag, "There are too few rows.") for c in controls]
        coefficients, covariance = np.zeros(count), np.eye(count)
    else:
        others = np.hstack([changes(own), changes(curve_terms(rows.load))])
        settings = np.reshape([each.values for each in controls], (-1, len(values))).T
        moved, output = changes(settings), changes(scaled)
        # What is left of a control beside its load curve is its own.
        table = np.column_stack([moved, np.roll(output, 1)])
        table -= others @ regression(others, table)
        leaders = _leaders(controls, table[:, :-1])
        leading = np.equal(leaders, np.arange(len(leaders)))
        # With a term for what has yet to show of a move, a control's own term is its settled effect.
        pending = changes(np.roll(settings, round(_LAG_S / rows.clock.step_s), axis=0)) - moved
        columns = np.column_stack([others, moved * leading, pending * leading])
        # A move that answers a new coal would be blamed for the rest of the coal's effect.
        calm = ~hidden_shifts(output - columns @ regression(columns, output), size * rows.clock.step_s)
        coefficients, covariance = _fit(columns[calm], output[calm])
        theirs = slice(others.shape[1], others.shape[1] + len(controls))
        sizes, errors = coefficients[theirs], np.sqrt(covariance.diagonal())[theirs]
        for kind in {
            (c.tag.quantity, c.tag.unit) for c in controls if c.tag.quantity is Quantity.OVERFIRE_AIR
        }:
            alike = np.array([(c.tag.quantity, c.tag.unit) == kind for c in controls]) & (errors > 0)
            sizes[alike], errors[alike] = _pooled(sizes[alike], errors[alike])
        found = [
            _judged(control, tags[0], sizes[place], errors[place], table[:, place], table[:, -1])
            if leading[place]
            else Unknown(control.tag, "It moves with another.", controls[leaders[place]].tag.title)
            for place, control in enumerate(controls)
        ]
    saved = [effect for tag in tags for effect in known.get(tag.name, ())]
    effects = tuple(_preferred(*pair, saved) for pair in zip(rows.controls, found, strict=True))
    if not (rows.described.is_untreated(tags[0]) or _are_lasting(rows, effects, values)):
        effects = tuple(Unknown(c.tag, "A loop undoes its effect.") for c in controls)
        coefficients = 0 * coefficients
    return Slopes(level, floor, effects, coefficients[:count], covariance[:count, :count])


def _are_lasting(rows: UnitRows, effects: Sequence[Effect | Unknown], values: FloatArray) -> bool:
    """Whether the levels bear out what the moves show. A reagent's loop undoes it within the hour."""
    like, pairs = LikeLoad(rows, rows.in_use & np.isfinite(values)), zip(rows.controls, effects, strict=True)
    parts = (effect.per_unit * like.excess(c.values) for c, effect in pairs if isinstance(effect, Effect))
    expected = np.nansum([0 * values, *parts], axis=0)[like.reference]
    return bool(
        expected @ np.nan_to_num(like.excess(values))[like.reference] >= _LASTING * expected @ expected
    )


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
    misses = output - columns @ coefficients
    scale = np.linalg.norm(columns, axis=0).clip(1e-12)
    inverse = np.linalg.pinv((columns / scale).T @ (columns / scale), 1e-9, hermitian=True)
    inverse /= np.outer(scale, scale)
    pulls = np.add.reduceat(columns * misses[:, None], np.arange(0, len(misses), _CLUSTER)) @ inverse
    # A term that moved only once fits its own error, and would seem certain.
    least = inverse.diagonal() * misses.var()
    return coefficients, pulls.T @ pulls + np.diag((least - (pulls**2).sum(axis=0)).clip(0))


def _pooled(sizes: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Layers of overfire air do much the same, so each is drawn to their common slope if that is clear."""
    weights = errors**-2.0
    if (
        len(sizes) < 2
        or abs(common := np.average(sizes, weights=weights)) * weights.sum() ** 0.5 < CLEAR_ERRORS
    ):
        return sizes, errors
    prior = (_LAYERS_DIFFER * common) ** -2
    return (weights * sizes + prior * common) / (weights + prior), (weights + prior) ** -0.5


def _judged(
    control: Control, output: Tag, size: float, error: float, own: FloatArray, earlier: FloatArray
) -> Effect | Unknown:
    """`own` are the control's changes, and `earlier` those of the output one block before."""
    tag, sign = control.tag, _SIGNS.get(output.quantity, {}).get(control.tag.quantity, 0)
    moves = len(true_runs(np.abs(own) > _MOVE * median(np.abs(own)))[0])
    if abs(_correlation(own, earlier)) > _LOOP:
        return Unknown(tag, f"It answers '{output.title}', so its effect is not known.")
    if moves < FEWEST_MOVES and not sign:
        return Unknown(tag, "It has made too few distinct moves.")
    if not error or (sign * size <= Z_90 * error if sign else abs(size) <= CLEAR_ERRORS * error):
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
