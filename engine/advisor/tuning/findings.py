"""What a test showed: the effects, their shape, the drift, the tune-up record, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.actuators import Faceplates, SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.aim import decide_for
from engine.advisor.optimisation.money import Tariff
from engine.advisor.optimisation.surface import surface_at
from engine.advisor.output_limits import limits_of
from engine.advisor.tuning.usual_operation import untested_load
from engine.core.arrays import BoolArray, FloatArray
from engine.core.constants import Z_90
from engine.core.series import median, significant
from engine.core.text import counted, figure, listed, quoted
from engine.data.points import FEWEST_RUNS, SAME_LOAD_SHARE
from engine.effects.effect import Basis, Effect, Unknown, is_tested
from engine.effects.evidence import Evidence
from engine.effects.significance import CLEAR_IN_TEST
from engine.effects.steady_runs import SteadyRuns, load_groups
from engine.effects.tested import Tested
from engine.plant.guards import OF_THE_FLAME
from engine.plant.tag import Tag
from engine.plant.wording import amount

RECORD_HEADERS = ("Measured", "Before: as found", "After: best settings run")

_ALIKE_SHARE = 0.12  # Of each control's tested range. Runs that differ by less are repeats.
_CONFIRMED_SHARE = 0.25  # The same for advice, which may go a little further once a run has confirmed it.
_NEAREST_RUNS = 3  # As many as a plan has baselines.
_MOST_NAMED = 4  # Controls in a headline.
_WORTH_TESTING = 0.1  # Of the time. Loads at which the unit spends less hardly repay a test day.


@dataclass(frozen=True)
class OutputEffects:
    """Each control's effect on one output, which drifted by `drift` from the first run to the last."""

    tag: Tag
    effects: tuple[Effect | Unknown, ...]
    drift: float


@dataclass(frozen=True)
class TuneUpRecord:
    """The tune-up record at one load: each tag as measured `before` and `after`, in the runs so numbered."""

    tags: tuple[Tag, ...]
    before: tuple[float, ...]
    after: tuple[float, ...]
    runs_before: tuple[int, ...]
    runs_after: tuple[int, ...]

    @property
    def rows(self) -> list[tuple[str, str | float, str | float]]:
        names = [tag.heading for tag in self.tags]
        before, after = ([significant(value, 4) for value in each] for each in (self.before, self.after))
        runs = [listed(map(str, numbers), 8) for numbers in (self.runs_before, self.runs_after)]
        return [*zip(names, before, after, strict=True), ("Runs", runs[0], runs[1])]


@dataclass(frozen=True)
class Findings:
    """`outputs` begin with NOx, and rest on all the project's tests. `shapes` tell of bends and interactions.

    `shown_tags` are the columns of the table of runs. `confirmable` says that a confirmation run is next.
    """

    sentence: str
    outputs: tuple[OutputEffects, ...]
    shapes: tuple[str, ...]
    records: tuple[TuneUpRecord, ...]
    next_steps: tuple[str, ...]
    confirmable: bool
    shown_tags: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def remarks(self) -> list[str]:
        """The shapes, and the drift."""
        drifts = [
            f"'{each.tag.title}' by {amount(each.drift, each.tag, 2, signed=True)}"
            for each in self.outputs
            if np.isfinite(each.drift)
        ]
        return [*self.shapes, *([f"Drift over the test, allowed for: {listed(drifts)}."] if drifts else [])]


def findings_of(
    case: Case, evidence: Evidence, outputs: Sequence[Tag], warnings: tuple[str, ...]
) -> Findings:
    """Of the last of the unit's tests, at the load at which most of its runs were."""
    unit, table = case.unit, case.unit.tests[-1]
    counting = table.measures([unit.target.name])
    inputs = table.pick(table.means, [tag.name for tag in unit.tags])
    inputs = np.where(np.isnan(inputs), evidence.responses[0].form.usual, inputs)
    groups = np.full(len(table), -1)
    groups[counting] = load_groups(unit.loads_of(inputs[counting]), SAME_LOAD_SHARE * unit.full_load)
    point = np.median(inputs[groups == groups[np.argmax(groups == 0)]], axis=0)[None]
    evidence, faceplates = evidence.near(point), SignalOffsets(case).at_load(float(unit.loads_of(point)[0]))
    shown = (*(unit.tags[c] for c in ([] if unit.load is None else [unit.load])), *unit.control_tags)
    oxygen = [unit.tags[column] for column in unit.oxygen]
    tags = tuple(dict.fromkeys([*outputs, *oxygen, *shown]))
    records = [_record(case, evidence, tags, inputs, groups == group) for group in range(groups.max() + 1)]
    names = tuple(tag.name for tag in (*shown, *outputs))
    kept = tuple(record for record in records if record)
    if not (evidence.tested and evidence.region and counting.any()):
        unknown = OutputEffects(unit.target, faceplates.named(evidence.usual_effects()), np.nan)
        lack = (
            f"{counted(int(counting.sum()), 'run')} cannot show any control's own effect. That takes "
            f"at least {FEWEST_RUNS} at one load, in which each control is moved there and back, and not "
            "always with another."
        )
        return Findings(
            lack, (unknown,), (), kept, ("Plan a test, and run it in full.",), False, names, warnings
        )
    tested, region = evidence.tested, evidence.region
    usual = evidence.curves.usual(point)[0, : len(unit.controls)]
    point = surface_at(evidence, point).inputs(usual.clip(region.low, region.high)[None])
    found = tuple(
        _effects_on(evidence, tested, faceplates, number, point)
        for number, drift in enumerate(tested.drifts)
        if len(drift)
    )
    sentence, steps, confirmable = _verdict(case, faceplates, evidence, point, inputs[counting])
    return Findings(
        sentence, found, tuple(_shapes(evidence, tested)), kept, steps, confirmable, names, warnings
    )


def _effects_on(
    evidence: Evidence, tested: Tested, faceplates: Faceplates, number: int, point: FloatArray
) -> OutputEffects:
    """At today's settings, and at the level that the last test's nearest runs show for them.

    A run with ample air says nothing of how high CO stands at its knee, and nor does one at another load.
    """
    tag, response = tested.outputs[number], tested.responses[number]
    values = tested.pool.means([tag.name])[:, 0]
    runs = np.isfinite(values)
    values, inputs, drift = values[runs], tested.inputs[runs], tested.drifts[number]
    own = tested.pool.sources[runs] == len(tested.pool.tables) - 1
    loads = evidence.unit.loads_of(inputs) - evidence.unit.loads_of(point)
    elsewhere = np.abs(loads) > SAME_LOAD_SHARE * evidence.unit.full_load
    carried = np.abs((response.form.terms(inputs) - response.form.terms(point)) @ response.coefficients)
    nearest = np.lexsort((carried, ~own, elsewhere))[:_NEAREST_RUNS]
    level = median(response.after(values[nearest], inputs[nearest], point))
    effects = list(faceplates.named(evidence.effects(point[0], level)))
    for place, effect in enumerate(effects if number else ()):
        if isinstance(effect, Effect) and effect.basis is Basis.TEST:
            slope, error = response.slope(level, point[0], evidence.unit.controls[place])
            effects[place] = replace(
                effect, per_unit=slope, low=slope - Z_90 * error, high=slope + Z_90 * error
            )
    drifted = [response.rise(level, each) for each in drift[own] - median(drift[nearest])]
    kept = tuple(effect for effect in effects if not number or is_tested(effect))
    return OutputEffects(tag, kept, drifted[-1] - drifted[0] if drifted else np.nan)


def _shapes(evidence: Evidence, tested: Tested) -> Iterator[str]:
    """The bends and interactions that stand out from the noise."""
    unit = evidence.unit
    places = [place for place, known in enumerate(evidence.controls) if is_tested(known.effect)]
    columns, told = [unit.controls[place] for place in places], False
    for tag, response, drift in zip(tested.outputs, tested.responses, tested.drifts, strict=True):
        # CO bends at its knee whatever moves it, which is no news.
        is_told = len(drift) and tag.quantity not in OF_THE_FLAME
        for first, second in response.form.pairs.tolist() if is_told else ():
            if {first, second} <= set(columns) and abs(
                size := response.clearness(first, second)
            ) > CLEAR_IN_TEST:
                one, other, told = unit.tags[first].title, unit.tags[second].title, True
                if first == second:
                    way = "upwards" if size > 0 else "downwards"
                    yield f"'{tag.title}' bends {way} towards both ends of the range of '{one}'."
                else:
                    grows = size * response.clearness(first, -1) > 0
                    yield (
                        f"The effect of '{one}' on '{tag.title}' is {'stronger' if grows else 'weaker'} "
                        f"where '{other}' is higher."
                    )
    if not told:
        yield f"No bend and no interaction in '{unit.target.title}' stands out from the noise."


def _record(
    case: Case, evidence: Evidence, tags: tuple[Tag, ...], inputs: FloatArray, runs: BoolArray
) -> TuneUpRecord | None:
    """The runs nearest today's settings, beside those at the settings that did best within the limits."""
    unit, table = case.unit, case.unit.tests[-1]
    settings, values = inputs[:, list(unit.controls)], table.pick(table.means, [tag.name for tag in tags])
    noise = table.pick(table.scatter, [tag.name for tag in unit.control_tags])[runs]
    spans = np.maximum(np.ptp(settings[runs], axis=0), 3 * np.nan_to_num(noise).mean(axis=0) / _ALIKE_SHARE)
    spans = np.where(spans > 0, spans, np.inf)
    alike = ((np.abs(settings[:, None] - settings) / spans).max(axis=2) <= _ALIKE_SHARE) & runs
    usual = evidence.curves.usual(inputs)[:, : len(unit.controls)]
    before = alike[np.argmin(np.where(runs, (np.abs(settings - usual) / spans).sum(axis=1), np.inf))]
    allowed = runs & ~before & ~(alike & ~_within_limits(case, table)).any(axis=1)
    if not allowed.any():
        return None
    nox = alike @ np.nan_to_num(values[:, 0]) / np.maximum(alike.sum(axis=1), 1)
    best = int(np.argmin(np.where(allowed, nox, np.inf)))
    after = alike[best] if nox[best] < values[before, 0].mean() else before
    means = [tuple(values[rows].mean(axis=0).tolist()) for rows in (before, after)]
    numbers = [tuple((np.flatnonzero(rows) + 1).tolist()) for rows in (before, after)]
    return TuneUpRecord(tags, means[0], means[1], numbers[0], numbers[1])


def _within_limits(case: Case, table: SteadyRuns) -> BoolArray:
    within = ~table.starved
    for model in case.unit.near_tests.measured[1:]:
        (low, high), values = limits_of(model, case.capped), table.pick(table.means, [model.target])[:, 0]
        within &= ~((values < low) | (values > high))
    return within


def _verdict(
    case: Case, faceplates: Faceplates, evidence: Evidence, point: FloatArray, inputs: FloatArray
) -> tuple[str, tuple[str, ...], bool]:
    """The headline, the next steps, and whether the first of them is a confirmation run."""
    unit, surface = evidence.unit, surface_at(evidence, point)
    _, decision = decide_for(case, surface, faceplates.limits, Tariff(case).rates(surface), {})
    tested = {
        t.title: k for t, k in zip(faceplates.tags, evidence.controls, strict=True) if is_tested(k.effect)
    }
    clear = [name for name, known in tested.items() if not known.doubt]
    named = quoted(clear) if len(clear) <= _MOST_NAMED else counted(len(clear), "control")
    told = f"{counted(len(inputs), 'run')} show "
    told += f"the effect of {named}." if clear else "no clear effect."
    steps, moved = [], np.flatnonzero(np.isfinite(decision.settings)).tolist()
    wanted = surface.inputs(decision.settings[None])[0, list(unit.controls)]
    found = inputs[:, list(unit.controls)]
    low, high = evidence.ranges(point)
    near = (np.abs(found - wanted) <= _CONFIRMED_SHARE * (high - low))[:, moved].all(axis=1)
    if confirmable := bool(moved and near.sum() < 2):
        steps.append("Confirm the advice by running it in turn with today's settings.")
    if moved:
        way = "cut" if decision.cut > 0 else "save money, and raise"
        told += (
            f" At this load, advice should {way} '{unit.target.title}' by "
            f"{amount(abs(decision.cut), unit.target, 2)}, give or take {figure(decision.margin, 2)}."
        )
    elif clear:
        told += f" No move is advised at this load. {decision.obstacle}"
    if unclear := [name for name in tested if name not in clear]:
        steps.append(f"A wider or longer test could settle the effect of {quoted(unclear, 3)}.")
    return told, (*steps, *_further_tests(evidence, faceplates.tags, clear)), confirmable


def _further_tests(evidence: Evidence, tags: Sequence[Tag], clear: list[str]) -> Iterator[str]:
    unit = evidence.unit
    leaders = {leader for leader, _ in evidence.tested.leaders.values()} if evidence.tested else set()
    if split := [tags[leader].title for leader in sorted(leaders) if tags[leader].title in clear]:
        yield f"Plan the next test at this load. It splits the groups of {quoted(split)}, which matter."
    load, share = untested_load(evidence)
    if unit.load is not None and share > _WORTH_TESTING:
        yield (
            f"No test covers the loads at which the unit spends {share:.0%} of its time. Test next at "
            f"{amount(load, unit.tags[unit.load], 4)}."
        )
    else:
        yield "Work out the curves for the control room."
