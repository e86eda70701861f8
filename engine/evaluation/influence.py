"""What a model has learnt: which inputs matter, and how the output answers to each."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.series import significant
from engine.data.signals import Signals
from engine.evaluation.envelope import evenly
from engine.models.model import AnyModel
from engine.plant.tag import Tag

_SAMPLE_ROWS = 400  # Each costs several steady states per input, and the page must draw promptly.
_CURVE_POINTS = 25  # Leaves some 16 of those rows in each step of a curve.
_LONGEST_STEP_ROWS = 600  # Ten hours of minute data.
_SETTLED = 0.01  # The share of its largest change within which a step response counts as over.
# A step response is shown from just before the step until somewhat after it has settled.
_ROWS_BEFORE_STEP, _SHOWN_SHARE, _ROWS_AFTER_STEP = 2, 1.3, 8


@dataclass(frozen=True, eq=False)
class Response:
    """The steady output as one input takes `values`. `low` and `high` span the committee's members."""

    values: FloatArray
    output: FloatArray
    low: FloatArray
    high: FloatArray


@dataclass(frozen=True, eq=False)
class StepResponse:
    """The `change` of the output on `rows`, after an input rises by `size` on row 0."""

    size: float
    rows: FloatArray
    change: FloatArray


@dataclass(frozen=True, eq=False)
class Influence:
    """What a model has learnt about one input. `share` is its importance."""

    tag: Tag
    share: float
    response: Response
    step: StepResponse


def influences(model: AnyModel, signals: Signals) -> list[Influence]:
    """Of each input that the model reads, the most important first."""
    complete = signals.inputs[np.isfinite(signals.inputs[:, model.inputs]).all(axis=1)]
    points = complete[evenly(len(complete), _SAMPLE_ROWS)]
    shares = _importance(model, points)
    found = []
    for column in sorted(model.inputs, key=lambda column: -shares[column]):
        curves = _response(model, points, column), _step_response(model, points, column)
        found.append(Influence(signals.input_tags[column], float(shares[column]), *curves))
    return found


def _importance(model: AnyModel, points: FloatArray) -> FloatArray:
    """Each input's share of the steady output's movement when that input alone is shuffled; they sum to 1."""
    steady = model.steady_state(points)
    order = np.random.default_rng(0).permutation(len(points))
    movement = np.zeros(points.shape[1])
    for column in model.inputs:
        shuffled = points.copy()
        shuffled[:, column] = points[order, column]
        movement[column] = np.mean(np.abs(model.steady_state(shuffled) - steady))
    return movement / (movement.sum() or 1.0)


def _response(model: AnyModel, points: FloatArray, column: int) -> Response:
    """The accumulated local effect of an input (Apley and Zhu 2020), about the mean output.

    Each step of the curve is the mean change over the rows that really lie in that step, so the model is not
    asked about combinations that the plant has never run at, as it would be if the other inputs were held.
    """
    points = points[np.isfinite(points[:, column])]
    values = np.unique(np.quantile(points[:, column], np.linspace(0, 1, _CURVE_POINTS), method="nearest"))
    curves = np.zeros((len(model.members), len(values)))
    if len(values) > 1:
        steps = np.clip(np.searchsorted(values, points[:, column]), 1, len(values) - 1)
        below, above = points.copy(), points.copy()
        below[:, column], above[:, column] = values[steps - 1], values[steps]
        changes = model.member_steady_states(above) - model.member_steady_states(below)
        for step in range(1, len(values)):
            curves[:, step] = curves[:, step - 1] + changes[:, steps == step].mean(axis=1)
    curves -= np.array([np.interp(points[:, column], values, curve).mean() for curve in curves])[:, None]
    curves += model.steady_state(points).mean()
    return Response(values, model.combine(curves), curves.min(axis=0), curves.max(axis=0))


def _step_response(model: AnyModel, points: FloatArray, column: int) -> StepResponse:
    """The answer to a rise of half a standard deviation from the most central row, until it has settled."""
    read = points[:, model.inputs]
    offsets = (read - np.median(read, axis=0)) / np.maximum(read.std(axis=0), 1e-12)
    start = points[np.argmin(np.sum(offsets**2, axis=1))]
    size = significant(np.nanstd(points[:, column]) / 2, 1)
    rows = np.arange(-_ROWS_BEFORE_STEP, _LONGEST_STEP_ROWS + model.memory)
    changes = []
    for member, steady in zip(model.members, model.member_steady_states(start[None])[:, 0], strict=True):
        delayed = np.tile(start[[lag.input for lag in member.lags]], (2, len(rows), 1))
        for place, lag in enumerate(member.lags):
            if lag.input == column:
                delayed[1, :, place] += size * np.clip((rows - lag.delay + 1) / lag.span, 0, 1)
        held, stepped = member.simulate(delayed, np.full((2, member.order), steady))
        changes.append(stepped - held)
    change = model.combine(np.array(changes))
    unsettled = np.flatnonzero(np.abs(change - change[-1]) > _SETTLED * np.abs(change).max())
    shown = int(_SHOWN_SHARE * unsettled.max(initial=0)) + _ROWS_AFTER_STEP
    return StepResponse(size, rows[:shown].astype(float), change[:shown])
