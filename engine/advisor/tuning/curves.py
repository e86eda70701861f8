"""The f(x) curves for the control system: each control's set-point against load."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from engine.advisor.actuators import Faceplates, SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.advice import NO_CONTROLS
from engine.advisor.optimisation.bounds import check_limits
from engine.advisor.optimisation.efficiency import Efficiency
from engine.advisor.optimisation.guards import Binding, Unguarded, guard_notes, unguarded
from engine.advisor.optimisation.money import Worth
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import AdvisorSettings, Aim
from engine.advisor.tuning.curve_search import CurveSearch
from engine.advisor.tuning.feed_forward import FeedForward, feed_forward
from engine.advisor.tuning.settings import BREAKPOINT_RANGE, TuningSettings
from engine.advisor.tuning.usual_operation import untested_load
from engine.core.arrays import FloatArray
from engine.core.blas import on_one_thread
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import round_size
from engine.core.table import Column, Kind, Marked, ResultTable, Row, Tone
from engine.core.text import figure
from engine.effects.evidence import Evidence
from engine.effects.judge import gather_evidence
from engine.effects.load_curves import usual_settings
from engine.effects.operating_curves import hats
from engine.effects.region import REACH_SHARE
from engine.effects.unit import Unit
from engine.plant.tag import Tag
from engine.plant.wording import amount, bounds_text

_SETTING_STOPS = 50  # Over a control's range.
_LOAD_STOPS = 40  # Over the load range, which gives round breakpoints.
_FOR_A_TEST = 5  # The ends of the load range, those of the tested loads, and one between these.
_UNTESTED_SHARE = 0.2  # Of the time. With less, a further test would add little.
_SAMPLES = 40  # Loads at which today's curves are read.

_NO_GAIN = "No smooth bias on it is sure to {} within the limits."


@dataclass(frozen=True)
class Curve:
    """A control's set-point at each breakpoint: `today`, and as `advised`."""

    tag: Tag
    today: tuple[float, ...]
    advised: tuple[float, ...]

    @property
    def bias(self) -> tuple[float, ...]:
        return tuple(round(new - old, 10) + 0.0 for old, new in zip(self.today, self.advised, strict=True))

    @property
    def parts(self) -> list[tuple[str, tuple[float, ...], Tone | None]]:
        return [
            ("Set-point", self.advised, None),
            ("Today", self.today, "muted"),
            ("Bias", self.bias, "muted"),
        ]


@dataclass(frozen=True)
class Profile:
    """An output at each of the curves' `loads`, on today's curves and on the advised ones, and its limits.

    One that only tests have read is NaN away from them.
    """

    tag: Tag
    today: tuple[float, ...]
    advised: tuple[float, ...]
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True)
class Curves:
    """`profiles` begin with NOx, whose cut at the `loads` is good to its `margins` with 90% confidence.

    `withheld` says why a control has no curve, `limits` states those kept, and `source` names any test used.
    With prices, there are `worths` at the loads.
    """

    load: Tag
    breakpoints: tuple[float, ...]
    curves: tuple[Curve, ...]
    loads: tuple[float, ...]
    profiles: tuple[Profile, ...]
    margins: tuple[float, ...]
    withheld: dict[str, str]
    limits: dict[str, str]
    warnings: tuple[str, ...]
    fingerprint: str
    source: str = ""
    feed_forward: FeedForward | None = None
    binding: tuple[Binding, ...] = ()
    unguarded: tuple[Unguarded, ...] = ()
    aim: Aim = Aim.NOX
    worths: tuple[Worth, ...] = ()

    @property
    def cuts(self) -> FloatArray:
        return np.subtract(self.profiles[0].today, self.profiles[0].advised)

    @property
    def interval(self) -> tuple[FloatArray, FloatArray]:
        """Of NOx on the advised curves."""
        return np.subtract(self.profiles[0].advised, self.margins), np.add(
            self.profiles[0].advised, self.margins
        )

    @property
    def sentence(self) -> str:
        nox, told = self.profiles[0].tag, []
        if self.cuts.max(initial=0) > 0:
            best = int(np.argmax(self.cuts))
            told.append(
                f"These curves should cut '{nox.title}' by up to {amount(self.cuts[best], nox, 2)}, give or "
                f"take {figure(self.margins[best], 2)}, at {amount(self.loads[best], self.load)}."
            )
        gains = np.nan_to_num([worth.total for worth in self.worths])
        if gains.any():
            most = int(np.argmax(np.abs(gains)))
            they, at = "They" if told else "These curves", amount(self.loads[most], self.load)
            told.append(f"{they} should {self.worths[most].gain()} an hour at {at}.")
        if self.feed_forward:
            told.append(self.feed_forward.sentence(nox))
        if not told and any(curve.advised != curve.today for curve in self.curves):
            ends = "keep the limits" if self.aim is Aim.NOX else "save fuel or keep the limits"
            return f"These curves cut no NOx, and differ from today's only to {ends}."
        none = "No better curves than today's can be advised. A planned test may find some."
        return " ".join(told) or none

    @property
    def notes(self) -> list[str]:
        """What the curves rest on, what holds them back, and what they may harm unseen."""
        return [self.source] * bool(self.source and self.changed) + guard_notes(self.binding, self.unguarded)

    @property
    def changed(self) -> list[Curve]:
        return [curve for curve in self.curves if any(curve.bias)]

    @property
    def table(self) -> ResultTable:
        """Each curve that changes, with a column for each breakpoint."""
        loads = [Column(f"{x:g}", amount(x, self.load, 5), Kind.SETTING) for x in self.breakpoints]
        rows: list[Row] = [
            {"control": curve.tag.heading if part == "Set-point" else "", "part": part}
            | {load.key: Marked(value, tone=tone) for load, value in zip(loads, values, strict=True)}
            for curve in self.changed
            for part, values, tone in curve.parts
        ]
        return ResultTable([Column("control", "Control"), Column("part", "Curve"), *loads], rows)

    @property
    def as_today(self) -> ResultTable:
        no_gain = _NO_GAIN.format("lower NOx" if self.aim is Aim.NOX else "save money")
        unchanged = {curve.tag.name: no_gain for curve in self.curves if not any(curve.bias)}
        rows: list[Row] = [
            {"control": name, "reason": why} for name, why in (unchanged | self.withheld).items()
        ]
        return ResultTable(
            [Column("control", "Control"), Column("reason", "Why it keeps today's curve")], rows
        )


@on_one_thread()
def work_out_curves(case: Case, asked: TuningSettings, progress: Progress = silent) -> Curves:
    unit, (fewest, most) = case.unit, BREAKPOINT_RANGE
    unit.require_history()
    check_limits(unit, case.settings)
    if unit.load is None or not unit.controls:
        lack = "No input is the load. Set its quantity to 'load' in the Data tab, and train again."
        raise InputError(lack if unit.controls else NO_CONTROLS)
    if not fewest <= asked.breakpoints <= most:
        raise InputError(f"A curve has from {fewest} to {most} breakpoints. Give a number in that range.")
    evidence = gather_evidence(unit, portion(progress, 0, 0.3))
    # A curve is not reached in one move, so the largest steps do not apply.
    limits = {name: replace(limit, step=None) for name, limit in case.capped.limits.items()}
    settings = replace(case.settings, limits=limits)
    breakpoints = _breakpoints(evidence, asked.breakpoints)
    today, grain = _today(evidence, breakpoints)
    progress(Update("Searching along the load range", 0.3))
    offsets = SignalOffsets(stepless := replace(case, settings=settings))
    search = CurveSearch(stepless, evidence, breakpoints, today, grain)
    advised = search.best(portion(progress, 0.4, 0.95))
    by_load = [offsets.at_load(load, for_curve=True) for load in breakpoints]
    dosing = feed_forward(case, evidence, breakpoints, today)
    old, new = (list(zip(*map(Faceplates.values, by_load, each), strict=True)) for each in (today, advised))
    curves, withheld = [], {}
    for place, tag in enumerate(by_load[0].tags):
        if dosing and (flows := dosing.usual_flows.get(unit.control_tags[place].name)):
            curves.append(Curve(unit.control_tags[place], tuple(today[:, place].tolist()), flows))
        elif reason := search.reason(place):
            withheld[tag.name] = reason
        else:
            curves.append(Curve(tag, old[place], new[place]))
    profiles, margins = _profiles(search, unit.near_tests, settings, today, advised)
    highest = {profile.tag.name: float(np.fmax.reduce(profile.advised)) for profile in profiles}
    sources = [surface.evidence.source for surface in search.surfaces if surface.evidence.source]
    return Curves(
        unit.tags[unit.load],
        tuple(breakpoints.tolist()),
        tuple(curves),
        tuple(search.loads.tolist()),
        profiles,
        margins,
        withheld,
        _limits_kept(unit.near_tests, settings),
        (*case.permit_warnings(highest), *unit.warnings, *_warnings(search, today, advised, profiles)),
        asked.curves_fingerprint(case),
        next(iter(sources), ""),
        dosing,
        tuple(search.binding.values()),
        _unguarded(search, today, advised),
        Aim.COST if search.bounds[0].cost else Aim.NOX,
        tuple(_worths(case, search, today, advised)),
    )


def _breakpoints(evidence: Evidence, count: int) -> FloatArray:
    """Even steps over the load range, with one at each load where a test's bias has faded out."""
    unit, tested = evidence.unit, evidence.tested
    low, high = unit.load_range
    if low >= high:
        raise InputError("The load has never changed in the data, so there are no curves to draw against it.")
    grain = round_size((high - low) / max(_LOAD_STOPS, 4 * count))
    edges = np.array([np.ceil(low / grain), np.floor(high / grain)])
    if tested and any(set(region.places) - tested.agreed for region in tested.regions):
        loads, reach = [region.load for region in tested.regions], REACH_SHARE * unit.full_load
        faded = np.clip(
            [np.ceil((min(loads) - reach) / grain), np.floor((max(loads) + reach) / grain)], *edges
        )
        edges = both if len(both := np.union1d(edges, faded)) < count else edges
    parts = np.ones(len(edges) - 1, dtype=np.int64)
    for _ in range(count - len(edges)):
        parts[np.argmax(np.diff(edges) / parts)] += 1
    inner = [np.linspace(*span, n + 1).round() for span, n in zip(pairwise(edges), parts, strict=True)]
    return np.asarray((np.unique(np.concatenate(inner)) * grain).round(10))


def _today(evidence: Evidence, breakpoints: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The curves through the settings at which the unit usually runs, and the steps of their values."""
    unit = evidence.unit
    loads = np.union1d(np.linspace(breakpoints[0], breakpoints[-1], _SAMPLES), breakpoints)
    usual = usual_settings(unit, loads)
    fitted = np.linalg.lstsq(hats(loads, breakpoints), usual)[0]
    rows = np.vstack([unit.whole_rows, *([evidence.tested.inputs] if evidence.tested else [])])
    rows = rows[:, list(unit.controls)]
    grain = np.array([round_size(span / _SETTING_STOPS) for span in np.ptp(rows, axis=0)])
    return (np.round(fitted / grain) * grain).clip(rows.min(axis=0), rows.max(axis=0)).round(10), grain


def _profiles(
    search: CurveSearch, unit: Unit, settings: AdvisorSettings, today: FloatArray, advised: FloatArray
) -> tuple[tuple[Profile, ...], tuple[float, ...]]:
    outputs, margins = np.full((len(search.loads), len(unit.measured), 2), np.nan), []
    moves = zip(outputs, search.surfaces, search.along(today), search.along(advised), strict=True)
    for own, surface, old, new in moves:
        own[: len(surface.levels)] = surface.outputs(np.vstack([old, new]))
        change, deviation = surface.change(old, new)
        margins.append(Z_90 * float(np.hypot(deviation, min(surface.evidence.noise, abs(change)))))
    ends = [(-np.inf, np.inf), *(limits_of(model, settings) for model in unit.measured[1:])]
    # The mill patterns differ from one load to the next by chance, which would make today's level zigzag.
    weights, levels = search.along(np.eye(len(today))), outputs[:, :, 0]
    smoothing = weights @ np.linalg.lstsq(weights, np.nan_to_num(levels))[0] - levels
    smoothing *= np.isfinite(levels).all(axis=0)
    values = (outputs + smoothing[:, :, None]).round(9).transpose(1, 2, 0).tolist()
    profiles = zip(unit.measured, values, ends, strict=True)
    return tuple(Profile(m.target_tag, tuple(v[0]), tuple(v[1]), *e) for m, v, e in profiles), tuple(margins)


def _worths(case: Case, search: CurveSearch, today: FloatArray, advised: FloatArray) -> Iterator[Worth]:
    moves = np.stack([search.along(today), search.along(advised)], axis=1)
    for surface, rates, both in zip(search.surfaces, search.rates, moves, strict=True):
        if rates and case.is_priced:
            before, after = map(Efficiency(surface, case.settings.o2_price).change, both)
            yield search.tariff.worth(rates, -surface.change(*both)[0], after - np.nan_to_num(before), 0)


def _unguarded(search: CurveSearch, today: FloatArray, advised: FloatArray) -> tuple[Unguarded, ...]:
    moves = np.where(search.along(advised - today) == 0, np.nan, search.along(advised))
    return tuple(dict.fromkeys(chain(*map(unguarded, search.surfaces, moves))))


def _limits_kept(unit: Unit, settings: AdvisorSettings) -> dict[str, str]:
    ranges = {tag: settings.limit(tag.name).bounds for each in unit.actuators for tag in each.tags}
    ranges |= {model.target_tag: limits_of(model, settings) for model in unit.measured[1:]}
    return {tag.label: bounds_text(*ends, tag) for tag, ends in ranges.items() if np.isfinite(ends).any()}


def _warnings(
    search: CurveSearch, today: FloatArray, advised: FloatArray, profiles: tuple[Profile, ...]
) -> Iterator[str]:
    evidence = search.surfaces[0].evidence
    unit, moved = evidence.unit, (advised != today).any(axis=0)
    load = unit.tags[unit.load or 0]
    for tag, clipped in zip(unit.control_tags, (search.start != today).any(axis=0), strict=True):
        if clipped:
            yield f"Today's curve of '{tag.title}' leaves its limits. The new one keeps them."
    if (dearer := search.loads[np.greater(profiles[0].advised, profiles[0].today)]).size:
        why = "The lowest cost raises NOx" if search.bounds[0].cost else "The limits cost NOx"
        yield f"{why} {_at_loads(dearer, load)}."
    for profile in profiles[1:]:
        values = np.array(profile.advised)
        if (past := search.loads[(values < profile.low) | (values > profile.high)]).size:
            yield (
                f"'{profile.tag.title}' is past its limit {_at_loads(past, load)}, as it is today. "
                "No curves that the data covers bring it back."
            )
    if evidence.tested and not moved.any() and len(search.start) < _FOR_A_TEST:
        yield f"Curves that rest on a test at one load need at least {_FOR_A_TEST} breakpoints."
    untested, share = untested_load(evidence)
    if evidence.tested and moved.any() and share > _UNTESTED_SHARE:
        yield f"Part of the range is untested. A test at {amount(untested, load)} would give fuller curves."


def _at_loads(loads: FloatArray, tag: Tag) -> str:
    last = amount(loads[-1], tag)
    return f"at some loads from {figure(loads[0], 3)} to {last}" if len(loads) > 1 else f"at {last}"
