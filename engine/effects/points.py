"""The evidence of a table of test points: the controls' effects at the operating point of a given run.

The runs at that point say how far each control was tested. The Gaussian process, which has learnt from all
the runs, is reduced to the quadratic that it comes to within those ranges, with that quadratic's covariance.
"""

from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.text import counted, listed, quoted
from engine.data.points import FEWEST_RUNS, operating_points, results_among
from engine.effects.effect import Basis, Effect, Unknown
from engine.effects.evidence import ControlEvidence, Evidence
from engine.effects.operating_curves import fit_curves
from engine.effects.region import NEAR_SHARE, OWN_SHARE, Region, separable, ties
from engine.effects.response import Quadratic, Response
from engine.effects.significance import effect_shown, tested_with
from engine.effects.unit import Unit
from engine.models.ridge import spreads
from engine.plant.tag import Quantity
from engine.plant.wording import amount, bounds_text
from engine.points.process import Process

_STARVING = {Quantity.OXYGEN: -1.0, Quantity.OVERFIRE_AIR: 1.0}
_SAMPLES_PER_TERM = 12  # Settings at which the quadratic is fitted to the process.
_PAST_EDGES = 1.3  # Drawing past the ranges, and clipping, samples their edges, where advice often ends.
_STEPPED_SHARE = 0.1  # Of its range over all runs, or its value. A control that moved less was held.
_HELD_SHARE = 0.02  # Of its value: the same for a control that was only meant to be held.
_BEYOND_SHARE = 0.25  # Of its range at a point. An input may lie so far outside, or by the two shares above.
_UNSURE_QUANTILE = (
    0.9  # Of the process's errors over the ranges. Advice seeks the edges, where they are large.
)
_SPARE_RUNS = 5  # Beyond a fit's terms. With fewer, it would imitate a control by chance.
_UNTESTED = "No test was run at this operating point."


@dataclass(frozen=True, eq=False)
class _Table:
    """The whole `runs`, each in one of the `groups` that the `held` columns make.

    The `processes` go with the unit's models, and read none of the columns that are `results`.
    """

    runs: FloatArray
    held: list[int]
    groups: IntArray
    results: list[int]
    processes: tuple[Process, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class PointsEvidence(Evidence):
    """At `point`, whose runs cover the `box`. `obstacle` says why the table does not reach it, or is empty.

    `errors` are the responses' standard errors within the box, on their own scales.
    """

    allows_tests = False
    allows_trades = True

    table: _Table
    point: FloatArray
    box: Region
    errors: tuple[float, ...]
    obstacle: str

    def near(self, points: FloatArray) -> "PointsEvidence":
        return _evidence_at(self.unit, self.table, points.mean(axis=0))

    @property
    def nothing_shown(self) -> str:
        return "The runs at this operating point do not show what any control does."

    @property
    def source(self) -> str:
        runs = counted(self.box.runs, "run")
        return (
            "" if self.obstacle else f"This keeps within the settings of the {runs} at this operating point."
        )

    def steady(self, inputs: FloatArray) -> FloatArray:
        return self.unit.steady(inputs)

    def distance(self, inputs: FloatArray) -> FloatArray:
        controls = list(self.unit.controls)
        if not self.box.places:
            return np.zeros(len(inputs))
        return self.box.distance(inputs[:, controls], self.point[controls])

    def ranges(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        low, high = np.reshape([(known.lowest, known.highest) for known in self.controls], (-1, 2)).T
        return low, high

    def margin(self, number: int, limit: float, side: int) -> float:
        return self.responses[number].rise(limit, Z_90 * self.errors[number])

    def settling_rows(self, place: int) -> None:
        return None

    def usual_effects(self) -> tuple[Effect | Unknown, ...]:
        return self.effects(self.point, float(self.steady(self.point[None])[0, 0]))


def points_evidence(unit: Unit) -> PointsEvidence:
    """At the table's last run, until `near` gives it for another."""
    from engine.points.train import fit_process  # The window starts without SciPy.

    whole = np.isfinite(unit.history).all(axis=1) & np.isfinite(unit.nox.signals.target)
    runs, processes = unit.history[whole], []
    results = results_among(unit.tags, runs, unit.controls) if unit.controls else []
    for model, columns in zip(unit.models, unit.columns, strict=True):
        if (process := model.process) is None:
            raise InputError(f"'{model.name}' was trained on a trend. Train it again on the test points.")
        kept = [place for place in process.columns if columns[place] not in results]
        if 0 < len(kept) < len(process.columns):
            rows = np.isfinite(model.held_out_residuals)
            known = model.signals.inputs[rows], model.signals.target[rows]
            process = replace(fit_process(*known, kept, process.log_floor), caution=process.caution)
        processes.append(replace(process, columns=tuple(columns[place] for place in process.columns)))
    conditions = [c for c in range(len(unit.tags)) if c not in (*unit.controls, *results)]
    table = _Table(runs, *operating_points(unit.tags, runs, conditions), results, tuple(processes))
    return _evidence_at(unit, table, runs[-1])


def _evidence_at(unit: Unit, table: _Table, point: FloatArray) -> PointsEvidence:
    runs, controls = _runs_near(unit, table, point), list(unit.controls)
    obstacle, settings = _obstacle(unit, table, runs, point), runs[:, controls]
    low, high = settings.min(axis=0), settings.max(axis=0)
    least = _STEPPED_SHARE * np.minimum(np.ptp(table.runs[:, controls], axis=0), np.abs(high))
    stepped = np.flatnonzero(high - low > np.maximum(least, _HELD_SHARE * np.abs(high))).tolist()
    moves = settings - settings.mean(axis=0)
    leaders = ties(unit, moves, stepped)
    own = [place for place in stepped if place not in leaders] if len(runs) >= FEWEST_RUNS else []
    apart = separable(moves, own)
    followed = {place: _followed(unit, table, runs, place, own if place in apart else []) for place in own}
    shown = [] if obstacle else [place for place in apart if not followed[place]]
    leaders = {place: tie for place, tie in leaders.items() if tie[0] in shown}
    followers = np.eye(len(unit.tags))[controls]
    for place, tie in leaders.items():
        followers[tie[0], controls[place]] = tie[1]
    ends = [np.where(np.isin(range(len(controls)), [*shown, *leaders]), end, np.nan) for end in (low, high)]
    # Crossing a control's span counts 1.
    signs = np.array([_STARVING.get(tag.quantity, 0.0) for tag in unit.control_tags])
    staging = signs / np.where(ends[1] > ends[0], ends[1] - ends[0], np.inf)
    load = float(np.median(unit.loads_of(runs)))
    box = Region(load, len(runs), ends[0], ends[1], staging, float((settings @ staging).max()))
    responses, errors = _responses(unit, table, point, box, shown, followers)
    middle = point + np.nan_to_num((box.low + box.high) / 2 - point[controls])[shown] @ followers[shown]
    known = []
    for place, column in enumerate(controls):
        leader, ratio = leaders.get(place, (None, 0.0))
        effect: Effect | Unknown
        if obstacle or not unit.acts_directly(column):
            effect = Unknown(unit.tags[column], _UNTESTED if unit.acts_directly(column) else unit.indirect)
        elif place in shown:
            effect = effect_shown(unit, responses, column, Basis.TEST, len(runs), middle)
        elif leader is not None:
            effect = tested_with(unit, place, leader)
        else:
            effect = Unknown(unit.tags[column], _lack(place in stepped, len(runs), followed.get(place, [])))
        reach = float(low[place]), float(high[place])
        known.append(ControlEvidence(effect, len(runs), *reach, leader=leader, ratio=ratio))
    noise = responses[0].rise(float(unit.steady_of(0, point[None])[0]), table.processes[0].noise)
    general = unit, fit_curves(unit), followers, responses, tuple(known), noise
    return PointsEvidence(*general, table=table, point=point, box=box, errors=errors, obstacle=obstacle)


def _runs_near(unit: Unit, table: _Table, point: FloatArray) -> FloatArray:
    """Those of the nearest operating point. Where the load was not held at levels, those near this load."""
    columns = sorted({*table.held, *([] if unit.load is None else [unit.load])})
    spans = np.ptp(table.runs[:, columns], axis=0)
    gaps = (table.runs[:, columns] - point[columns]) / np.where(spans > 0, spans, np.inf)
    nearest, loads = np.argmin(np.sum(gaps**2, axis=1)), unit.loads_of(table.runs)
    close = np.abs(loads - loads[nearest]) <= NEAR_SHARE * unit.full_load
    return np.asarray(table.runs[close & (table.groups == table.groups[nearest])])


def _obstacle(unit: Unit, table: _Table, runs: FloatArray, point: FloatArray) -> str:
    low, high = runs.min(axis=0), runs.max(axis=0)
    weather = unit.weather
    low[weather], high[weather] = table.runs[:, weather].min(axis=0), table.runs[:, weather].max(axis=0)
    allowances = [_BEYOND_SHARE * (high - low), _STEPPED_SHARE * np.ptp(table.runs, axis=0)]
    allowed = np.max([*allowances, _HELD_SHARE * np.abs(high)], axis=0)
    allowed[table.results] = np.inf
    allowed[[] if unit.load is None else [unit.load]] = NEAR_SHARE * unit.full_load
    strays = [
        f"'{unit.tags[c].title}' is {amount(point[c], unit.tags[c], 4)}, where the nearest runs had "
        + (
            bounds_text(low[c], high[c], unit.tags[c])
            if low[c] < high[c]
            else amount(low[c], unit.tags[c], 4)
        )
        for c in np.flatnonzero(np.maximum(low - point, point - high) > allowed)
    ]
    return f"The test did not cover this operation: {listed(strays, 3)}." if strays else ""


def _followed(unit: Unit, table: _Table, runs: FloatArray, place: int, stepped: list[int]) -> list[str]:
    """The conditions that leave a control nothing of its own, as a curve or a map in the control system does.

    One or two are tried as a quadratic and all together as a plane, as far as the runs are enough for that.
    """
    varied = np.flatnonzero(np.ptp(runs, axis=0)).tolist()
    conditions = [column for column in varied if column not in (*unit.controls, *table.results)]
    scaled = (runs - runs.mean(axis=0)) / spreads(runs)
    own = scaled[:, unit.controls[place]]
    others = [np.ones(len(runs)), *(scaled[:, unit.controls[each]] for each in stepped if each != place)]
    singles, pairs = ([(each, 2) for each in combinations(conditions, size)] for size in (1, 2))
    for columns, degree in [*((each, 1) for each, _ in singles), *singles, *pairs, (tuple(conditions), 1)]:
        products = (each for n in range(degree) for each in combinations_with_replacement(columns, n + 1))
        terms = np.column_stack([*others, *(scaled[:, each].prod(axis=1) for each in products)])
        fit, _, rank, _ = np.linalg.lstsq(terms, own)
        spare = len(runs) - rank
        is_tried = spare >= _SPARE_RUNS or len(columns) == degree == 1
        if is_tried and np.sum((own - terms @ fit) ** 2) <= OWN_SHARE * max(spare, 1):
            return [unit.tags[column].title for column in columns]
    return []


def _lack(stepped: bool, runs: int, followed: list[str]) -> str:
    """Why a control is not shown at a tested point."""
    if runs < FEWEST_RUNS:
        return f"This operating point has {counted(runs, 'run')}, and an effect takes at least {FEWEST_RUNS}."
    if followed:
        return (
            f"It only moved with {quoted(followed)}, so its own effect is not known. Test it with that held, "
            "or leave out a tag that is only its result."
        )
    if stepped:
        return "At this operating point it only moved with other inputs, so its own effect is not known."
    return "It was not moved at this operating point."


def _responses(
    unit: Unit, table: _Table, point: FloatArray, box: Region, shown: list[int], followers: FloatArray
) -> tuple[tuple[Response, ...], tuple[float, ...]]:
    """Each output's quadratic in the controls that are `shown`, and its error within the box."""
    columns = [unit.controls[place] for place in shown]
    centre, spread = point.copy(), np.ones(len(point))
    centre[columns], spread[columns] = (box.low + box.high)[shown] / 2, (box.high - box.low)[shown] / 2
    pairs = [*((column, -1) for column in columns), *combinations_with_replacement(columns, 2)]
    form = Quadratic(
        unit.reagents, unit.feeds, point, centre, spread, np.array(pairs, dtype=np.int64).reshape(-1, 2)
    )
    size = _SAMPLES_PER_TERM * (len(pairs) + 1), len(shown)
    coded = np.random.default_rng(0).uniform(-_PAST_EDGES, _PAST_EDGES, size).clip(-1, 1)
    samples = point + (centre[columns] + coded * spread[columns] - point[columns]) @ followers[shown]
    terms = np.column_stack([form.terms(samples), np.ones(len(samples))])
    fitting, responses, errors = np.linalg.pinv(terms), [], []
    for process in table.processes:
        asked = samples[:, list(process.columns)]
        mean, covariance = process.mean(asked), process.covariance(asked)
        variances = np.diag(covariance) + (mean - terms @ fitting @ mean) ** 2
        errors.append(float(np.sqrt(np.quantile(variances, _UNSURE_QUANTILE))))
        own = fitting[:-1]
        responses.append(Response(form, own @ mean, own @ covariance @ own.T, process.log_floor, {}))
    return tuple(responses), tuple(errors)
