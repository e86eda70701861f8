"""What a test may do at one load: which controls it moves, and to which settings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.aim import decide_for
from engine.advisor.optimisation.bounds import guards_air, reach_of
from engine.advisor.optimisation.money import Tariff
from engine.advisor.optimisation.room import room_of
from engine.advisor.optimisation.surface import Surface
from engine.advisor.settings import AdvisorSettings
from engine.advisor.tuning.co_risk import LEAST_RISK, CoRisk, headroom
from engine.advisor.tuning.design import Noise, candidates, design
from engine.advisor.tuning.settings import TuningSettings
from engine.advisor.tuning.usual_operation import surface_at_load
from engine.core.arrays import BoolArray, FloatArray
from engine.core.errors import InputError
from engine.core.series import round_size
from engine.core.text import quoted
from engine.data.points import FEWEST_RUNS
from engine.effects.effect import is_tested
from engine.effects.evidence import Evidence
from engine.effects.load_curves import usual_settings
from engine.effects.region import NEAR_SHARE
from engine.plant.tag import Quantity

WATCH_CO = "Watch CO"

_MOST_BENDING = 4  # With more factors the runs only suffice for the slopes.
_FEWEST_FACTORS = 3  # Fewer hours than these need are not worth a test's preparation.
_SPARE_RUNS = 5  # Two baselines, and three to judge the noise by.
_FACTOR_SHARE = 2 / 3  # Of the runs. With more factors than this, drift could pass for an effect.
_AIR_LEVELS = 9  # Enough for O2 to make up for just the staging that a run has.
_MAIN_KINDS = (Quantity.OXYGEN, Quantity.OVERFIRE_AIR)
_FIRST_KINDS = (*_MAIN_KINDS, Quantity.TILT)  # In the order in which tuning guides take them.
_STOPS = 40  # Over a control's past range, which gives a round baseline.
_LEAST_SPAN = 0.25  # Of its value, for the range of a control that has hardly moved.
_FEWEST_CONFIRMING = 5  # Twice there and back.


@dataclass(frozen=True, eq=False)
class Layout:
    """Each candidate's `settings` of all controls, its factors `coded` from −1 to 1, and its risk to CO.

    The first candidate is the baseline. `widths` say how far from it each goes, from 0 to 1, in its settings
    or in its risk. `listed` are the places of the controls that the run sheet shows.
    """

    load: float
    settings: FloatArray
    coded: FloatArray
    widths: FloatArray
    risks: FloatArray
    purposes: tuple[str, ...]
    listed: tuple[int, ...]
    notes: tuple[str, ...] = ()
    confirming: bool = False

    @property
    def screening(self) -> bool:
        return self.confirming or self.coded.shape[1] > _MOST_BENDING

    @property
    def fewest_runs(self) -> int:
        return (
            _FEWEST_CONFIRMING if self.confirming else max(self.coded.shape[1] + _SPARE_RUNS, FEWEST_RUNS + 1)
        )

    def order(self, runs: int, noise: Noise, seed: int) -> list[int]:
        if self.confirming:
            return [run % 2 for run in range(runs)]
        return design(self.coded, self.widths, runs, noise, self.screening, seed)


def _today(evidence: Evidence, settings: AdvisorSettings, load: float) -> Surface:
    """At the usual settings, brought inside their limits."""
    unit, load = evidence.unit, float(np.nan_to_num(load))
    low, high = np.array([settings.limit(tag.name).bounds for tag in unit.control_tags]).T
    spans = [
        max(known.highest - known.lowest, _LEAST_SPAN * abs(known.highest)) for known in evidence.controls
    ]
    grain = np.array([round_size(span / _STOPS) for span in spans])
    usual = (np.round(usual_settings(unit, np.array([load]))[0] / grain) * grain).round(10)
    return surface_at_load(evidence, load, usual.clip(low, high))


def confirmation(case: Case, evidence: Evidence, load: float) -> Layout:
    """Today's settings and the advised ones, in turn."""
    surface = _today(evidence, case.settings, load)
    _, decision = decide_for(case, surface, case.settings, Tariff(case).rates(surface), {})
    if decision.obstacle:
        raise InputError(
            f"There is no advice to confirm at this load, so plan a full test. {decision.obstacle}"
        )
    inputs = surface.inputs(np.vstack([surface.unmoved, decision.settings]))
    settings = inputs[:: len(surface.points), list(case.unit.controls)].round(6)
    coded, places = np.array([[-1.0], [1.0]]), tuple(range(settings.shape[1]))
    risks, purposes = CoRisk.of(surface).of_moves(settings - settings[0]), ("Baseline", "Advised")
    # Advice has been kept within the limits by what is known, so no more is asked than room for its rise.
    risks = np.minimum(risks, headroom(case, load) or np.inf)
    return Layout(load, settings, coded, np.arange(2.0), risks, purposes, places, confirming=True)


def layout_at(case: Case, evidence: Evidence, asked: TuningSettings, load: float, runs: int) -> Layout:
    """Each control is a factor of its own, since dampers of one group may act in opposite ways."""
    unit, surface = case.unit, _today(evidence, case.settings, load)
    rooms, notes = _rooms(case, surface, asked.controls, load)
    kinds = {place: unit.control_tags[place].quantity for place in rooms}
    air = [place for place in rooms if kinds[place] is Quantity.OXYGEN]
    factors = sorted(set(rooms) - set(air[1:]), key=lambda p: (*(kinds[p] is not k for k in _FIRST_KINDS), p))
    most = max(min(runs - _SPARE_RUNS, int(_FACTOR_SHARE * runs)), _FEWEST_FACTORS)
    if asked.controls is None and (later := factors[most:]):
        factors, left = factors[:most], quoted(unit.actuator_titles[place] for place in later)
        notes.append(f"The hours leave no runs for {left}. The next plan at this load takes them.")
    base = surface.present.round(6)
    low, high, grain = base.copy(), base.copy(), np.ones(len(base))
    for place in {*factors, *air}:
        low[place], base[place], high[place], grain[place] = rooms[place]
    levels = 2 if len(factors) > _MOST_BENDING else 3
    widths, corners = candidates([_AIR_LEVELS if p in air else levels for p in factors], case.settings.seed)
    # O2 probes move as one.
    members = np.array([np.isin(range(len(base)), air if p in air else p) for p in factors])
    settings = base + widths[:, None] * ((low + high + corners @ members * (high - low)) / 2 - base)
    ends = np.isclose(settings, low) | np.isclose(settings, high) | np.isclose(settings, base)
    settings = np.where(ends, settings, np.round(settings / grain) * grain).clip(low, high).round(10)
    settings, widths = np.vstack([base, settings]), np.append(0, widths)
    risk = CoRisk.of(surface)
    # Without an analyser, no run may risk more than one control does alone at a limit that was typed.
    typed = np.array([case.settings.limit(tag.name).bounded for tag in unit.control_tags])
    alone = np.vstack([np.diag(typed * (end - base)) for end in (low, high)])
    risks, allowed = risk.of_moves(settings - base), headroom(case, load)
    widths = np.maximum(widths, risks / (allowed or max(risk.of_moves(alone).max(), LEAST_RISK)))
    kept = widths <= 1 + 1e-9
    kept[kept] = _keeps_clear(case, surface, settings[kept])
    kept[0] = True
    if not kept.all():
        notes.append("Some corners are left out, which would risk the flame or a guard's limit.")
    settings, widths, risks = settings[kept], widths[kept], risks[kept]
    coded = (2 * settings - low - high)[:, factors] / (high - low)[factors]
    purposes = ("Baseline", *np.where(risks[1:] > 0, WATCH_CO, "").tolist())
    shown = tuple(rooms) if asked.controls else tuple(range(len(base)))
    return Layout(load, settings, coded, widths, risks, purposes, shown, tuple(notes))


def _rooms(
    case: Case, surface: Surface, named: Sequence[str] | None, load: float
) -> tuple[dict[int, tuple[float, ...]], list[str]]:
    """The room of each control that is to move, by its place, and a note on those that are not."""
    unit, evidence, notes = surface.unit, surface.evidence, []
    places = [p for p in range(len(unit.controls)) if named is None or p in map(unit.place_of, named)]
    if indirect := [p for p in places if not unit.acts_directly(unit.controls[p])]:
        if named is not None:
            raise InputError(
                f"'{unit.control_tags[indirect[0]].title}' cannot be tested. "
                f"{evidence.controls[indirect[0]].doubt}"
            )
        places = [place for place in places if place not in indirect]
    if named is None:
        # Steps of a reagent would risk the permit and slip, and tell nothing about the furnace.
        places = [place for place in places if unit.controls[place] not in unit.reagents] or places
    if named is None and (unsettled := _open_among(evidence, places)):
        if held := [unit.actuator_titles[p] for p in places if p not in unsettled]:
            notes.append(f"No runs are spent on {quoted(held)}, whose effect is known or was too small.")
        places = unsettled
    rooms, lacks = {}, {}
    for place in places:
        tag = unit.control_tags[place]
        try:
            rooms[place] = room_of(evidence, case.settings, place, float(surface.present[place]), load)
        except InputError as lack:
            lacks[unit.actuator_titles[place]] = str(lack)
        if tag.quantity is Quantity.OXYGEN and not guards_air(unit, case.settings, tag):
            notes.append(
                f"'{tag.title}' is only raised. Type its low limit to test less air, which cuts NOx."
            )
    if not rooms or (lacks and named is not None):
        raise InputError(next(iter(lacks.values()), "No control can be tested. Choose at least one."))
    if lacks:
        notes.append(f"There is no known room to move {quoted(lacks, 3)}. Type limits to test more controls.")
    return rooms, notes


def _open_among(evidence: Evidence, places: list[int]) -> list[int]:
    """The controls of which a test can still teach something, and O2 to make up for their staging.

    Only a test settles the overfire air, which does most for NOx, over its whole range.
    """
    tested = evidence.tested.leaders if evidence.region and evidence.tested else {}
    tied, tags = {*tested, *(leader for leader, _ in tested.values())}, evidence.unit.control_tags
    is_remote = evidence.region is not None and evidence.region.remote > NEAR_SHARE

    def is_open(place: int) -> bool:
        leader = evidence.controls[place].leader
        known = evidence.controls[place if leader is None else leader]
        if is_tested(known.effect):
            return is_remote or (place in tied and not known.doubt)
        return bool(known.doubt) or tags[place].quantity in _MAIN_KINDS

    found = list(filter(is_open, places))
    return [p for p in places if p in found or (found and tags[p].quantity is Quantity.OXYGEN)]


def _keeps_clear(case: Case, surface: Surface, settings: FloatArray) -> BoolArray:
    """The candidates at which the known effects break no guard's limit."""
    bounds = reach_of(surface, case.capped)
    # What a fit makes of a control that has hardly left its curve is chance.
    is_unsure = np.array([bool(known.doubt) for known in surface.evidence.controls])
    moves = np.vstack([surface.unmoved, np.where(is_unsure, np.nan, settings)])
    excess = bounds.excess_of(surface.modelled(moves))
    return np.asarray((excess[:, 1:] <= excess[:, :1]).all(axis=0))
