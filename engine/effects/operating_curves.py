"""The operating curves: where each control usually stands in given conditions, and what moves with it."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import evenly
from engine.effects.unit import Unit
from engine.models.ridge import spreads
from engine.plant.tag import Quantity

_CURVE_KNOTS = 9  # About as many as a control system's load curve has.
_FOLLOWERS = (
    Quantity.AIR_FLOW,
    Quantity.OXYGEN,
    Quantity.TEMPERATURE,
    Quantity.PRESSURE,
    Quantity.FLOW,
    Quantity.MOISTURE,
    Quantity.FLUE_GAS_FLOW,
    Quantity.STEAM_TEMPERATURE,
)
"""What may change because a control was moved. Load, fuel and weather do not."""

_MOST_ROWS = 5000  # A few dozen coefficients need no more.
_KNOTS = np.linspace(0, 1, 8)[1:-1]  # Quantiles. A control system's curve has about as many breakpoints.
_FOLLOWED_ERROR = 0.5  # A condition that leaves less than this of a setting's variance has a curve for it.
_PENALTY = 1e-6  # Too small to bias a coefficient.


@dataclass(frozen=True, eq=False)
class OperatingCurves:
    """The inputs are `conditions`, which no control changes, and `settings`: controls, then their followers.

    A setting's usual value is linear in the conditions, and bends at the `knots` of a few of them. `response`
    is (controls, inputs): the change of every input when one control rises by 1.
    """

    conditions: list[int]
    settings: list[int]
    knots: dict[int, FloatArray]
    coefficients: FloatArray
    response: FloatArray

    def usual(self, inputs: FloatArray) -> FloatArray:
        """(rows, settings): their usual values in each row's conditions."""
        return _basis(inputs, self.conditions, self.knots) @ self.coefficients

    def curve_terms(self, inputs: FloatArray) -> FloatArray:
        """The columns from which a curve in the bent conditions alone is made."""
        return _basis(inputs, list(self.knots), self.knots)

    def deviations(self, inputs: FloatArray) -> FloatArray:
        return inputs[:, self.settings] - self.usual(inputs)


def fit_curves(unit: Unit) -> OperatingCurves:
    """Air flow rises with O2, so advice that held it still would ask the model about an impossible boiler.

    A follower's response is its regression on the controls once the conditions are taken out of both.
    """
    rows = unit.whole_rows[evenly(np.arange(len(unit.whole_rows)), _MOST_ROWS)]
    controls = list(unit.controls)
    places = {
        column: unit.place_of(tag.name) for column, tag in enumerate(unit.tags) if column not in controls
    }
    following = unit.of_quantity(*_FOLLOWERS)
    followers = [column for column, place in places.items() if column in following or place is not None]
    settings = controls + followers
    conditions = [column for column in range(len(unit.tags)) if column not in settings]
    knots = _bends(rows, conditions, settings, unit.load)
    basis = _basis(rows, conditions, knots)
    coefficients = regression(basis, rows[:, settings])
    deviations = rows[:, settings] - basis @ coefficients
    response = np.eye(len(unit.tags))[controls]
    # A reagent is dosed after the furnace, and changes nothing in it.
    firing = [place for place, column in enumerate(controls) if column not in unit.reagents]
    response[np.ix_(firing, followers)] = regression(deviations[:, firing], deviations[:, len(controls) :])
    for column, place in places.items():
        if place is not None and unit.tags[column].unit == unit.control_tags[place].unit:
            # The signals of one actuator move as one, whatever noise and sticking make of their regression.
            response[:, column] = np.arange(len(controls)) == place
    return OperatingCurves(conditions, settings, knots, coefficients, response)


def hats(loads: FloatArray, breakpoints: FloatArray) -> FloatArray:
    """(loads, breakpoints): the weight of each breakpoint in a piecewise-linear curve."""
    return np.array([np.interp(loads, breakpoints, row) for row in np.eye(len(breakpoints))]).T


def curve_terms(loads: FloatArray) -> FloatArray:
    """The `hats` of a control's load curve, with as many rows between any two breakpoints."""
    return hats(np.nan_to_num(loads), np.unique(np.nanquantile(loads, np.linspace(0, 1, _CURVE_KNOTS))))


def regression(columns: FloatArray, targets: FloatArray) -> FloatArray:
    """Least-squares coefficients without an intercept. A slight penalty makes duplicate columns harmless."""
    scale = spreads(columns)
    scaled = columns / scale
    products = scaled.T @ scaled + _PENALTY * len(columns) * np.eye(len(scale))
    return np.asarray((np.linalg.solve(products, scaled.T @ targets).T / scale).T)


def _bends(
    rows: FloatArray, conditions: list[int], settings: list[int], load: int | None
) -> dict[int, FloatArray]:
    """Knots for the load, and for any other condition that a setting follows closely and most of all."""
    knots = {column: np.quantile(rows[:, column], _KNOTS) for column in conditions}
    least, closest = _FOLLOWED_ERROR * rows[:, settings].var(axis=0), np.full(len(settings), -1)
    for column in conditions:
        basis = _basis(rows, [column], {column: knots[column]})
        errors = np.var(rows[:, settings] - basis @ regression(basis, rows[:, settings]), axis=0)
        closest[errors < least], least = column, np.minimum(errors, least)
    return {column: knots[column] for column in conditions if column == load or column in closest}


def _basis(inputs: FloatArray, conditions: list[int], knots: dict[int, FloatArray]) -> FloatArray:
    hinges = [np.maximum(inputs[:, [column]] - places, 0) for column, places in knots.items()]
    return np.column_stack([np.ones(len(inputs)), inputs[:, conditions], *hinges])
