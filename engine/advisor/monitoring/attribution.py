"""Which inputs account for the change in NOx between two moments."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.monitoring.monitor import Monitoring
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import figure
from engine.effects.unit import Unit
from engine.plant.tag import Quantity
from engine.plant.timeline import position_text
from engine.plant.wording import amount

_PATH_STEPS = 16  # A smooth model needs no more for its parts to add up.


@dataclass(frozen=True)
class Cause:
    """`change` is its part of the change in NOx. `detail` says how the input moved."""

    name: str
    detail: str
    change: float


@dataclass(frozen=True)
class Explanation:
    """The causes add up to the change. The inputs come first, the largest effect leading."""

    sentence: str
    causes: tuple[Cause, ...]


def explain_change(unit: Unit, monitoring: Monitoring, first: float, second: float) -> Explanation:
    """Integrated gradients of the steady model on the straight line between the rows nearest two positions.

    The line keeps close to the data. Moving one input at a time would part coal from load, and ask the model
    about a boiler that it has never seen.
    """
    now, target = monitoring.now, unit.target
    usable = np.flatnonzero(np.isfinite(monitoring.expected[:now]) & np.isfinite(monitoring.estimate[:now]))
    if not len(usable):
        raise InputError("No row of this period has all of the model's inputs while the unit runs.")
    rows = [int(usable[np.argmin(np.abs(monitoring.positions[usable] - at))]) for at in (first, second)]
    start, end = unit.completed(monitoring.signals.inputs[rows])
    parts = _parts(unit, start, end)
    moves = np.array([move for _, _, move in parts]).reshape(-1, len(start)) / _PATH_STEPS
    path = start + np.outer((np.arange(_PATH_STEPS) + 0.5) / _PATH_STEPS, np.nan_to_num(end - start))
    fit = unit.nox.delivered
    changes = [
        np.sum(fit.steady_state(path + move / 2) - fit.steady_state(path - move / 2)) for move in moves
    ]
    causes = [
        Cause(name, detail, float(change)) for (name, detail, _), change in zip(parts, changes, strict=True)
    ]
    causes.sort(key=lambda cause: -abs(cause.change))
    modelled, total = (
        float(np.diff(values[rows])[0]) for values in (monitoring.expected, monitoring.estimate)
    )
    causes.append(Cause("Still settling", "recent moves", modelled - float(sum(changes))))
    causes.append(Cause("Not explained", "fuel, the analyser and noise", total - modelled))
    times = [position_text(monitoring.positions[row], monitoring.time_axis) for row in rows]
    before, after = monitoring.estimate[rows]
    sentence = f"{figure(before, 3)} at {times[0]} became {amount(after, target)} at {times[1]}."
    return Explanation(sentence, tuple(causes))


def _parts(unit: Unit, start: FloatArray, end: FloatArray) -> list[tuple[str, str, FloatArray]]:
    """The move from start to end in parts, each with a name and a detail.

    Load, coal and mills always move together, so a model's split of their effect means nothing. They are told
    as the firing rate, and the sharing of coal among the mills.
    """
    change = np.nan_to_num(end - start)

    def only(columns: list[int]) -> FloatArray:
        return np.where(np.isin(np.arange(len(change)), columns), change, 0.0)

    def detail(column: int) -> str:
        return f"{figure(start[column])} to {amount(end[column], unit.tags[column], 4)}"

    firing, mills = (
        unit.of_quantity(Quantity.LOAD, Quantity.COAL_FLOW, Quantity.MILL),
        unit.of_quantity(Quantity.MILL),
    )
    firing = firing if len(firing) > 1 else []
    parts = [(tag.title, detail(c), only([c])) for c, tag in enumerate(unit.tags) if c not in firing]
    if firing:
        pattern = np.zeros(len(change))
        if len(mills) > 1 and start[mills].sum() > 0:
            pattern[mills] = end[mills] - start[mills] * end[mills].sum() / start[mills].sum()
            parts.append(("Mill pattern", "shares of the coal", pattern))
        parts.append(
            ("Load and fuel", detail(firing[0] if unit.load is None else unit.load), only(firing) - pattern)
        )
    return [part for part in parts if np.abs(part[2]).max() > 1e-9]
