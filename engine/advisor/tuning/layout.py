"""What a test may do at one load: which controls it moves, in which groups, and to which settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.bounds import bounds_of, guards_air, reach_of
from engine.advisor.optimisation.decision import decide
from engine.advisor.optimisation.room import room_of
from engine.advisor.optimisation.surface import Surface
from engine.advisor.output_limits import limits_of
from engine.advisor.settings import AdvisorSettings, Limit
from engine.advisor.tuning.design import Noise, candidate_levels, design
from engine.advisor.tuning.settings import TuningSettings
from engine.advisor.tuning.usual_operation import surface_at_load
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.series import median, round_size
from engine.core.text import quoted
from engine.data.points import FEWEST_RUNS
from engine.effects.effect import is_tested
from engine.effects.evidence import Evidence
from engine.effects.load_curves import usual_settings
from engine.effects.region import staging_of
from engine.effects.unit import Unit
from engine.plant.tag import Quantity

_MOST_FACTORS = 6  # A day's runs cannot tell more apart, and operators cannot set more in a few minutes.
_MOST_BENDING = 4  # With more factors the runs only suffice for the slopes.
_SPARE_RUNS = 5  # Two baselines, the approach, and two to judge the noise by.
_RETREATS = (1.0, 0.85, 0.7, 0.55, 0.4, 0.25, 0.0)  # Shares of the way from the baseline to a corner.
_KNEE_RATIO = 2.0  # Of the usual CO. Without a typed limit, the knee begins there.
_STOPS = 40  # Over a control's past range, which gives a round baseline.
_LEAST_SPAN = 0.25  # Of its value, for the range of a control that has hardly moved.
_FEWEST_CONFIRMING = 5  # Twice there and back.


@dataclass(frozen=True, eq=False)
class Layout:
    """Each candidate's `settings` of all controls, its factors `coded` from −1 to 1, its risk and purpose.

    The first candidate is the baseline. `listed` are the places of the controls that the run sheet shows.
    """

    load: float
    settings: FloatArray
    coded: FloatArray
    risks: FloatArray
    purposes: tuple[str, ...]
    listed: tuple[int, ...]
    screening: bool
    notes: tuple[str, ...]

    @property
    def confirming(self) -> bool:
        return len(self.settings) == 2

    @property
    def fewest_runs(self) -> int:
        return (
            _FEWEST_CONFIRMING if self.confirming else max(self.coded.shape[1] + _SPARE_RUNS, FEWEST_RUNS + 1)
        )

    def order(self, runs: int, noise: Noise, seed: int) -> list[int]:
        if self.confirming:
            return [run % 2 for run in range(runs)]
        return design(self.coded, self.risks, runs, noise, self.screening, seed)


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


def confirmation(case: Case, evidence: Evidence, asked: TuningSettings, load: float) -> Layout:
    """Today's settings and the advised ones, in turn."""
    surface = _today(evidence, case.settings, load)
    decision = decide(surface, bounds_of(surface, case.settings), case.settings.seed)
    if decision.obstacle:
        raise InputError(
            f"There is no advice to confirm at this load, so plan a full test. {decision.obstacle}"
        )
    inputs = surface.inputs(np.vstack([surface.unmoved, decision.settings]))
    settings = inputs[:: len(surface.points), list(case.unit.controls)].round(6)
    coded, places = np.array([[-1.0], [1.0]]), tuple(range(settings.shape[1]))
    return Layout(load, settings, coded, np.zeros(2), ("Baseline", "Advised"), places, True, ())


def layout_at(case: Case, evidence: Evidence, asked: TuningSettings, load: float) -> Layout:
    unit, surface = case.unit, _today(evidence, case.settings, load)
    rooms, notes = _rooms(case, surface, asked.controls, load)
    groups = _groups(unit, list(rooms))
    screening = len(groups) > _MOST_BENDING or len(groups) < len(rooms)
    base = surface.present.round(6)
    low, high, grain = base.copy(), base.copy(), np.ones(len(base))
    for place, room in rooms.items():
        low[place], base[place], high[place], grain[place] = room
    levels = candidate_levels(len(groups), 2 if screening else 3, case.settings.seed)
    members = np.array([np.isin(range(len(base)), group) for group in groups], dtype=np.float64)
    wanted = (low + high) / 2 + levels @ members * (high - low) / 2

    def rounded(settings: FloatArray) -> FloatArray:
        ends = np.isclose(settings, low) | np.isclose(settings, high) | np.isclose(settings, base)
        return np.asarray(
            np.where(ends, settings, np.round(settings / grain) * grain).clip(low, high).round(10)
        )

    safe = _kept_clear(case, surface, [rounded(base + share * (wanted - base)) for share in _RETREATS])
    staging = staging_of(unit, high - low)
    approach = rounded(np.where(staging != 0, (base + safe[np.argmax(safe @ staging)]) / 2, base))
    settings = np.vstack([base, approach, safe])
    coded = (
        (2 * settings - low - high) / np.where(high > low, high - low, 1) @ members.T / members.sum(axis=1)
    )
    risks = settings @ staging
    riskiest = (risks >= risks.max() - 1e-9) & (risks > risks[1])
    purposes = ["Baseline", "Half-way", *np.where(riskiest[2:], "Watch CO", "")]
    notes += [f"{quoted(unit.actuator_titles[p] for p in g)} move together." for g in groups if len(g) > 1]
    if len(groups) < len(rooms):
        notes.append("This test screens the groups. The next one splits those that matter.")
    if not np.array_equal(safe, rounded(wanted)):
        guarded = quoted(tag.title for tag in unit.constraint_tags)
        notes.append(f"Some runs stop short of the controls' limits, to keep {guarded} within limits.")
    shown = tuple(rooms) if asked.controls else tuple(range(len(base)))
    return Layout(load, settings, coded, risks, tuple(map(str, purposes)), shown, screening, tuple(notes))


def _rooms(
    case: Case, surface: Surface, named: Sequence[str] | None, load: float
) -> tuple[dict[int, tuple[float, ...]], list[str]]:
    """The room of each control that is to move, by its place, and a note on those that are not."""
    unit, evidence, notes = case.unit, surface.evidence, []
    places = [p for p in range(len(unit.controls)) if named is None or p in map(unit.place_of, named)]
    if indirect := [p for p in places if not unit.acts_directly(unit.controls[p])]:
        if named is not None:
            raise InputError(
                f"'{unit.control_tags[indirect[0]].title}' cannot be tested. "
                f"{evidence.controls[indirect[0]].doubt}"
            )
        places = [place for place in places if place not in indirect]
    if named is None and (unsettled := [place for place in places if _is_open(evidence, place)]):
        if held := [unit.actuator_titles[p] for p in places if p not in unsettled]:
            notes.append(f"No runs are spent on {quoted(held)}, whose effect is known or was screened out.")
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


def _is_open(evidence: Evidence, place: int) -> bool:
    """Whether a test can still teach something. Of the groups, only those that mattered are split."""
    known, leaders = (
        evidence.controls[place],
        evidence.tested.leaders if evidence.region and evidence.tested else {},
    )
    if place in leaders or any(leader == place for leader, _ in leaders.values()):
        return not evidence.controls[leaders.get(place, (place,))[0]].doubt
    if known.leader is not None:
        return bool(evidence.controls[known.leader].doubt)
    return bool(known.doubt) and not is_tested(known.effect)


def _groups(unit: Unit, places: list[int]) -> list[list[int]]:
    """O2 probes move as one. Beyond that, neighbours of one kind are joined until the factors are few."""
    kinds: dict[Quantity, list[int]] = {}
    for place in places:
        kinds.setdefault(unit.control_tags[place].quantity, []).append(place)
    parts = {kind: 1 if kind is Quantity.OXYGEN else len(members) for kind, members in kinds.items()}
    while sum(parts.values()) > _MOST_FACTORS and (divided := [kind for kind in parts if parts[kind] > 1]):
        parts[min(divided, key=lambda kind: len(kinds[kind]) / (parts[kind] - 1))] -= 1
    return sorted(part.tolist() for kind in kinds for part in np.array_split(kinds[kind], parts[kind]))


def _kept_clear(case: Case, surface: Surface, retreats: list[FloatArray]) -> FloatArray:
    """For each candidate, the first of its `retreats` at which the models see no constraint broken."""
    unit, limits = case.unit, dict(case.settings.limits)
    for model in unit.measured[1:]:
        if model.target_tag.quantity is Quantity.CO and not case.settings.limit(model.target).bounded:
            knee = max(limits_of(model, case.settings)[1], _KNEE_RATIO * median(model.signals.target))
            limits[model.target] = Limit(high=knee)
    bounds = reach_of(surface, replace(case, settings=replace(case.settings, limits=limits)).capped)
    # What a model makes of a control that has only followed the load is chance.
    unknown = np.array([not known.is_known for known in surface.evidence.controls])
    allowed = bounds.excess(surface, surface.unmoved[None])
    safe = retreats[-1]
    for settings in reversed(retreats[:-1]):
        broken = bounds.excess(surface, np.where(unknown, np.nan, settings)) > allowed
        safe = np.where(broken.any(axis=0, keepdims=True).T, safe, settings)
    return safe
