"""The f(x) curves for the control system: each control's set-point against load."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.actuators import Faceplates, SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.advice import NO_CONTROLS
from engine.advisor.optimisation.bounds import check_limits
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import AdvisorSettings
from engine.advisor.tuning.curve_search import CurveSearch
from engine.advisor.tuning.feed_forward import FeedForward, feed_forward
from engine.advisor.tuning.settings import BREAKPOINT_RANGE, TuningSettings
from engine.core.arrays import FloatArray
from engine.core.blas import on_one_thread
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import round_size
from engine.core.text import figure
from engine.effects.evidence import Evidence
from engine.effects.judge import gather_evidence
from engine.effects.load_curves import usual_settings
from engine.effects.operating_curves import hats
from engine.effects.unit import Unit
from engine.plant.tag import Quantity, Tag
from engine.plant.wording import amount, bounds_text

_SETTING_STOPS = 100  # Over a control's range.
_LOAD_STOPS = 40  # Over the load range, which gives round breakpoints.
_FOR_A_TEST = 5  # The ends of the load range, those of the tested loads, and one between these.
_SAMPLES = 40  # Loads at which today's curves are read.


@dataclass(frozen=True)
class Curve:
    """A control's set-point at each breakpoint: `today`, and as `advised`."""

    tag: Tag
    today: tuple[float, ...]
    advised: tuple[float, ...]

    @property
    def bias(self) -> tuple[float, ...]:
        return tuple(round(new - old, 10) + 0.0 for old, new in zip(self.today, self.advised, strict=True))


@dataclass(frozen=True)
class Profile:
    """An output at each of the curves' `loads`, on today's curves and on the advised ones, and its limits."""

    tag: Tag
    today: tuple[float, ...]
    advised: tuple[float, ...]
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True)
class Curves:
    """`profiles` begin with NOx, whose cut at the `loads` is good to its `margins` with 90% confidence.

    `withheld` says why a control has no curve, `limits` states those kept, and `source` names any test used.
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
            told.append(self.source)
        if self.feed_forward:
            told.append(self.feed_forward.sentence(nox))
        if not told and any(curve.advised != curve.today for curve in self.curves):
            return "These curves cut no NOx, and differ from today's only to keep the limits."
        none = "No better curves than today's can be advised. A planned test may find some."
        return " ".join(filter(None, told)) or none

    @property
    def headers(self) -> list[str]:
        names = [curve.tag.heading for curve in self.curves]
        parts = [f"{name}, {part}" for name in names for part in ("today", "set-point", "bias")]
        return [self.load.heading, *parts]

    @property
    def rows(self) -> list[tuple[float, ...]]:
        """As the window shows them and the report prints them."""
        columns = [values for curve in self.curves for values in (curve.today, curve.advised, curve.bias)]
        return list(zip(self.breakpoints, *columns, strict=True))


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
    settings = replace(case.settings, limits=limits, hold=None)
    breakpoints = _breakpoints(evidence, asked.breakpoints)
    today = _today(evidence, breakpoints)
    progress(Update("Searching along the load range", 0.3))
    offsets = SignalOffsets(replace(case, settings=settings))
    search = CurveSearch(evidence, offsets, breakpoints, today)
    advised = search.best(portion(progress, 0.4, 0.95))
    by_load = [offsets.at_load(load, for_curve=True) for load in breakpoints]
    dosing = feed_forward(evidence, replace(by_load[0].limits, hold=case.settings.hold), breakpoints, today)
    old, new = (list(zip(*map(Faceplates.values, by_load, each), strict=True)) for each in (today, advised))
    curves, withheld = [], {}
    for place, tag in enumerate(by_load[0].tags):
        if dosing and unit.control_tags[place] == dosing.reagent:
            curves.append(Curve(dosing.reagent, tuple(today[:, place].tolist()), dosing.usual_flows))
        elif reason := search.reason(place):
            withheld[tag.name] = reason
        else:
            curves.append(Curve(tag, old[place], new[place]))
    profiles, margins = _profiles(search, settings, today, advised)
    highest = {profile.tag.name: max(profile.advised) for profile in profiles}
    sources = [surface.evidence.source for surface in search.surfaces if surface.evidence.source]
    return Curves(
        unit.tags[unit.load],
        tuple(breakpoints.tolist()),
        tuple(curves),
        tuple(search.loads.tolist()),
        profiles,
        margins,
        withheld,
        _limits_kept(unit, settings),
        (*case.permit_warnings(highest), *unit.warnings, *_warnings(search, today, advised, profiles)),
        asked.curves_fingerprint(case),
        next(iter(sources), ""),
        dosing,
    )


def _breakpoints(evidence: Evidence, count: int) -> FloatArray:
    """Even steps over the load range. Where only a test shows a control, its curve must return to today's.

    So the ends of the tested loads are breakpoints then, and the others lie between them.
    """
    unit, tested = evidence.unit, evidence.tested
    low, high = unit.load_range
    if low >= high:
        raise InputError("The load has never changed in the data, so there are no curves to draw against it.")
    grain = round_size((high - low) / max(_LOAD_STOPS, 4 * count))
    spans = [(low, high)]
    if tested and any(set(region.places) - tested.agreed for region in tested.regions):
        spans = [(max(a, low), min(b, high)) for a, b in tested.loads if a < high and b > low] or spans
    spans = [(np.ceil(a / grain), np.floor(b / grain)) for a, b in spans]
    ends = {np.ceil(low / grain), np.floor(high / grain)}
    edges = ends.union(*spans)
    if len(edges) >= count:
        edges, spans = ends, [(min(ends), max(ends))]
    parts = np.ones(len(spans), dtype=np.int64)
    for _ in range(count - len(edges)):
        parts[np.argmax(np.ptp(spans, axis=1) / parts)] += 1
    inner = [np.linspace(*span, n + 1).round() for span, n in zip(spans, parts, strict=True)]
    return np.asarray((np.unique(np.concatenate([list(edges), *inner])) * grain).round(10))


def _today(evidence: Evidence, breakpoints: FloatArray) -> FloatArray:
    """(breakpoints, controls): the curves through the settings at which the unit usually runs."""
    unit = evidence.unit
    loads = np.union1d(np.linspace(breakpoints[0], breakpoints[-1], _SAMPLES), breakpoints)
    usual = usual_settings(unit, loads)
    fitted = np.linalg.lstsq(hats(loads, breakpoints), usual)[0]
    rows = unit.whole_rows[:, list(unit.controls)]
    grain = np.array([round_size(span / _SETTING_STOPS) for span in np.ptp(rows, axis=0)])
    return np.asarray((np.round(fitted / grain) * grain).clip(rows.min(axis=0), rows.max(axis=0)).round(10))


def _profiles(
    search: CurveSearch, settings: AdvisorSettings, today: FloatArray, advised: FloatArray
) -> tuple[tuple[Profile, ...], tuple[float, ...]]:
    unit, outputs, margins = search.surfaces[0].unit, [], []
    for surface, old, new in zip(search.surfaces, search.along(today), search.along(advised), strict=True):
        outputs.append(surface.outputs(np.vstack([old, new])))
        change, deviation = surface.change(old, new)
        margins.append(Z_90 * float(np.hypot(deviation, min(surface.evidence.noise, abs(change)))))
    ends = [(-np.inf, np.inf), *(limits_of(model, settings) for model in unit.measured[1:])]
    # The mill patterns differ from one load to the next by chance, which would make today's level zigzag.
    weights, levels = search.along(np.eye(len(today))), np.array(outputs)[:, :, 0]
    smoothing = weights @ np.linalg.lstsq(weights, levels)[0] - levels
    values = (outputs + smoothing[:, :, None]).round(9).transpose(1, 2, 0).tolist()
    profiles = zip(unit.measured, values, ends, strict=True)
    return tuple(Profile(m.target_tag, tuple(v[0]), tuple(v[1]), *e) for m, v, e in profiles), tuple(margins)


def _limits_kept(unit: Unit, settings: AdvisorSettings) -> dict[str, str]:
    ranges = {tag: settings.limit(tag.name).bounds for each in unit.actuators for tag in each.tags}
    ranges |= {model.target_tag: limits_of(model, settings) for model in unit.measured[1:]}
    return {tag.label: bounds_text(*ends, tag) for tag, ends in ranges.items() if np.isfinite(ends).any()}


def _warnings(
    search: CurveSearch, today: FloatArray, advised: FloatArray, profiles: tuple[Profile, ...]
) -> Iterator[str]:
    evidence = search.surfaces[0].evidence
    unit, moved = evidence.unit, (advised != today).any(axis=0)
    for tag, clipped in zip(unit.control_tags, (search.start != today).any(axis=0), strict=True):
        if clipped:
            yield f"Today's curve of '{tag.title}' leaves its limits. The new one keeps them."
    if (dearer := search.loads[np.greater(profiles[0].advised, profiles[0].today)]).size:
        yield f"The limits cost NOx at some loads from {figure(dearer[0], 3)} to {figure(dearer[-1], 3)}."
    for profile in profiles[1:]:
        values = np.array(profile.advised)
        if (past := search.loads[(values < profile.low) | (values > profile.high)]).size:
            yield (
                f"'{profile.tag.title}' is past its limit at some loads from {figure(past[0], 3)} to "
                f"{figure(past[-1], 3)}, as it is today. No curves that the data covers bring it back."
            )
    if moved.any() and all(tag.quantity is not Quantity.CO for tag in unit.constraint_tags):
        yield "CO is not modelled, so nothing but the limits keeps the curves from starving the flame."
    if evidence.tested and not moved.any() and len(search.start) < _FOR_A_TEST:
        yield f"Curves that rest on a test at one load need at least {_FOR_A_TEST} breakpoints."
