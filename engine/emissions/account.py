"""A period's emissions in one piece: the verdicts, the tonnes, and what stands against them.

An account is quick to work out, so it is never saved, and never out of date.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.constants import HOUR_S
from engine.core.errors import InputError
from engine.core.table import Marked
from engine.core.text import counted, figure, listed
from engine.data.permit import LONGEST_CALIBRATION_S, Calibration
from engine.data.plant import PlantData
from engine.emissions.cap_use import CapUse, with_caps
from engine.emissions.caps import station_caps, unit_caps
from engine.emissions.cautions import STATE_LABELS, evidence_warnings
from engine.emissions.compliance import Compliance, check_limits, oxygen_warnings
from engine.emissions.conversion import is_mass
from engine.emissions.emission import Emission, Peak
from engine.emissions.exceedances import Exceedance, episodes_of
from engine.emissions.excess import Excess, excess_of
from engine.emissions.ledger import Ledger
from engine.emissions.periods import calendar_periods, compared_periods, period_text
from engine.emissions.permit_tags import default_pollutant, whole_masses
from engine.emissions.question import Question, Unanswered, question_of, time_questions
from engine.emissions.stack import Stack
from engine.emissions.totals import Change, Total
from engine.emissions.verdict import Verdict, tally, worst
from engine.importing.dataset import Dataset
from engine.plant.clock import Clock, Interval, hours_text
from engine.plant.measures import is_emitted_mass
from engine.plant.states import State
from engine.plant.tag import Aspect, Location, Quantity, Role, Tag
from engine.plant.timeline import TagPeriod, has_time_axis, positions_of
from engine.study.prediction import apply_model
from engine.study.study import Study
from engine.study.trained import TrainedModel

_WITHIN_SHARE = Marked("within_share", "Within the share", note="It uses up some of what the year allows.")
_SAME_TONNES = 0.05  # A monitor's own mass agrees with its concentration and flow within this share.


@dataclass(frozen=True, eq=False)
class Account:
    """`slots` are the period reported on, and `ledger` is of the pollutant in view.

    `caps` are the unit's own and the station's.
    """

    stack: Stack
    slots: slice
    limits: tuple[Compliance, ...]
    ledger: Ledger
    caps: tuple[CapUse, ...] = ()
    useless_model: bool = False

    @property
    def clock(self) -> Clock:
        return self.stack.clock

    @property
    def period(self) -> str:
        return period_text(self.clock, self.slots)

    @cached_property
    def total(self) -> Total:
        return self.ledger.total(self.slots, self.period)

    @cached_property
    def compared(self) -> tuple[slice, slice | None]:
        return compared_periods(self.clock, self.slots)

    @cached_property
    def change(self) -> Change:
        """Each of the two should cover the time of the first or, if they are months, its own."""
        (now, before), clock = self.compared, self.clock
        months = {month.slots.start: month for month in calendar_periods(clock, Interval.MONTH)}
        are_months = before and {now.start, before.start, now.stop} <= {*months, len(clock)}

        def total(slots: slice) -> Total:
            length_s = months[slots.start].least_s if are_months else float(clock.seconds[now].sum())
            return self.ledger.total(slots, period_text(clock, slots), length_s)

        return Change(total(now), before and total(before))

    @property
    def verdict(self) -> str:
        """On all the limits and caps."""
        verdicts = [found.verdict for found in self.limits]
        if worst(verdicts) is Verdict.MET:
            limits = {1: "its limit", 2: "both limits"}.get(len(verdicts), f"all {len(verdicts)} limits")
            return with_caps(f"The unit kept {limits}.", self.caps, kept=True)
        parts = [f"{counted(count, 'limit')} {each.label.lower()}" for each, count in tally(verdicts).items()]
        if Verdict.EXCEEDED in verdicts:
            parts[0] += f" ({counted(_exceedances(self.limits), 'exceedance')})"
        told = with_caps(f"{listed(parts)}." if parts else "", self.caps)
        return told or "No limit is typed yet, so the permit is not checked."

    @property
    def mass(self) -> str:
        """One sentence on the tonnes or, without any, on the mean."""
        total, ledger = self.total, self.ledger
        if not total.hours:
            return "The unit did not run."
        if np.isnan(total.mean) and not total.all_tonnes > 0:
            return f"'{ledger.tag.title}' has no valid reading while the unit ran."
        if ledger.obstacle or np.isnan(total.all_tonnes):
            mean = f"{figure(total.mean)} {ledger.unit}".strip()
            return f"'{ledger.tag.title}' averaged {mean} over {total.hours:,.0f} operating hours."
        rates = [(total.kg_per_hour, "kg/h"), (total.g_per_mwh, "g/MWh")]
        told = listed(f"{figure(rate, 3)} {unit}" for rate, unit in rates if np.isfinite(rate))
        at = f", at {told}" if told else ""
        least = "at least " if total.lacks_mass or ledger.part else ""
        parts = [f"It emitted {least}{figure(total.all_tonnes)} t of '{ledger.tag.title}'{at}."]
        if total.substituted_tonnes:
            parts.append(f"{figure(total.substituted_tonnes, 3)} t of it rest on substituted values.")
        if total.modelled_tonnes:
            parts.append(f"A model stood in for {figure(total.modelled_tonnes, 3)} t of it.")
        if total.lacks_mass and self.useless_model:
            parts.append("The model is of no use, so it fills no gap.")
        if total.lacks_mass and total.unlogged_hours:
            parts.append(f"That leaves out {hours_text(total.unlogged_hours * HOUR_S)} without rows.")
        return " ".join(parts)

    @property
    def trend(self) -> str:
        """The change against the period before; empty where there is none."""
        change = self.change
        shares = {"tonnes": change.tonnes, "kg/h": change.of("kg_per_hour"), "g/MWh": change.of("g_per_mwh")}
        if not is_emitted_mass(self.ledger.tag):
            shares["mean concentration"] = change.of("mean")
        told = ", ".join(f"{name} {share:+.1%}" for name, share in shares.items() if np.isfinite(share))
        return f"{change.now.label} against {change.before.label}: {told}." if told and change.before else ""

    @property
    def availability(self) -> str:
        """One sentence on the analyser, and on the time that is excluded."""
        if np.isnan(percent := self.total.availability):
            return ""
        operation = self.stack.operation
        seconds = float(self.clock.seconds[self.slots] @ (operation.share * operation.excluded)[self.slots])
        excluded = f" Excluded as start-up or shutdown: {hours_text(seconds)}." if seconds else ""
        time = "operating time that has rows" if self.total.unlogged_hours else "operating time"
        return f"The analyser was available for {percent:.1f}% of the {time}.{excluded}"

    @property
    def bands(self) -> list[Change]:
        """The period by load. All the data has no period before it."""
        now, before = self.compared
        return self.ledger.by_load(self.slots, before if now == self.slots else None)

    def plotted(self, found: Compliance | None) -> tuple[Emission, str]:
        """The readings of a limit with its unit, or else those of the pollutant in view."""
        if found is None:
            return self.ledger.readings, self.ledger.unit
        return self.stack.readings(found.limit.tag), found.unit

    def limits_on(self, shown: Tag) -> list[Compliance]:
        """Those that can be drawn across a tag's values, which are as recorded or in a limit's unit."""

        def fits(found: Compliance) -> bool:
            gas = self.stack.readings(shown.name).gas
            if shown.unit != gas.tag.unit:
                return shown.unit == found.limit.unit
            return bool(np.allclose(gas.factor(gas.wanted(found.limit.unit)), 1))

        return [
            found for found in self.limits if found.limit.tag == shown.name and found.means and fits(found)
        ]

    @cached_property
    def setting_tags(self) -> tuple[Tag, ...]:
        """The load, and what an operator can set."""
        stack = self.stack
        controls = [tag for tag in stack.recipe.tags if tag.role is Role.CONTROL and stack.holds(tag.name)]
        return tuple(dict.fromkeys([*filter(None, [stack.load_tag]), *controls]))

    def settings_at(self, exceedance: Exceedance) -> list[float]:
        """The means of `setting_tags` over the operating time that was averaged."""
        first, stop = exceedance.averaged.start, exceedance.averaged.stop
        sums = [totals[:, stop] - totals[:, first] for totals in self._setting_totals]
        return [float(total / count) if count else np.nan for total, count in sums]

    def calibration_of(self, found: Compliance, exceedance: Exceedance) -> Calibration:
        """The time that was averaged, as a period for the permit's `calibrations`."""
        start, stop = exceedance.averaged.start, exceedance.averaged.stop
        if self.clock.seconds[start:stop].sum() > LONGEST_CALIBRATION_S:
            raise InputError(
                "That row is too long to be a calibration. Mark its doubtful peaks, or a shorter one."
            )
        positions = self.clock.positions
        return Calibration(float(positions[start]), float(positions[stop - 1]), tag=found.limit.tag)

    @cached_property
    def _setting_totals(self) -> list[FloatArray]:
        operation, totals = self.ledger.readings.operation, []
        for tag in self.setting_tags:
            values = self.ledger.load if tag == self.stack.load_tag else self.stack.plausible(tag.name)
            known = operation.counted & np.isfinite(values)
            totals.append(np.pad(np.cumsum([np.where(known, values, 0), known], axis=1), ((0, 0), (1, 0))))
        return totals

    @cached_property
    def listed(self) -> list[tuple[Compliance, Exceedance, Marked]]:
        """Every episode over a limit's value, with how it stands, in order of time."""
        rows = [
            (found, episode, standing)
            for found in self.limits
            for periods, standing in (
                (found.exceedances, Verdict.EXCEEDED.marked),
                (found.doubts, Verdict.NOT_CHECKED.marked),
                (found.within_share, _WITHIN_SHARE),
            )
            for episode in episodes_of(periods)
        ]
        return sorted(rows, key=lambda row: row[1].start)

    @cached_property
    def subjects(self) -> list[TagPeriod]:
        """What to explain of each that is `listed`: the time behind its mean."""
        return [self.subject(found, episode) for found, episode, _ in self.listed]

    def subject(self, found: Compliance, episode: Exceedance) -> TagPeriod:
        if episode.averaged == episode.slots:
            return TagPeriod(found.limit.tag, episode.start, episode.end)
        first, last, clock = episode.averaged.start, episode.averaged.stop - 1, self.clock
        start, end = clock.wall[first], clock.wall[last] + clock.seconds[last]
        return TagPeriod(found.limit.tag, clock.position(float(start)), clock.position(float(end)))

    def meant_by(self, period: TagPeriod) -> TagPeriod:
        """An episode's subject, where the period is that episode's own time. A rolling mean reaches back."""
        own = period.tag, self.clock.slots(period.start, period.end)
        meant = (
            self.subject(found, one) for found, one, _ in self.listed if (found.limit.tag, one.slots) == own
        )
        return next(meant, period)

    @property
    def last_exceedance(self) -> TagPeriod | None:
        """That of the pollutant in view, if it has one."""
        over = [self.subject(found, found.episodes[-1]) for found in self.limits if found.episodes]
        return max(over, key=lambda each: (each.tag == self.ledger.tag.name, each.end), default=None)

    @cached_property
    def excesses(self) -> dict[str, Excess]:
        """By the tag of each limit that was exceeded."""
        broken, excesses = [found for found in self.limits if found.exceedances], {}
        for tag in dict.fromkeys(found.limit.tag for found in broken):
            stack = self.stack.of(tag)
            ledger = self.ledger if tag == self.ledger.tag.name else Ledger(stack, stack.readings(tag))
            excesses[tag] = excess_of(ledger, [found for found in broken if found.limit.tag == tag])
        return excesses

    @cached_property
    def peaks(self) -> list[Peak]:
        """The doubtful ones, in order of time."""
        peaks = (peak for name in self._pollutants for peak in self.stack.readings(name).peaks(self.slots))
        return sorted(peaks, key=lambda peak: peak.start)

    @cached_property
    def marks(self) -> list[Calibration]:
        """All that the user marked, since a long mean reaches back before the period."""
        return sorted(self.stack.permit.calibrations, key=lambda mark: mark.start)

    @property
    def hours(self) -> dict[str, float]:
        """Where the period's time went. The parts add up to all of it."""
        clock, operation, states = self.clock, self.stack.operation, self.ledger.readings.recorded.states
        counted_share = operation.share * ~operation.excluded
        parts = dict.fromkeys(STATE_LABELS.values(), np.zeros(len(clock)))
        for state in map(State, np.flatnonzero(np.bincount(states)).tolist()):
            parts[STATE_LABELS[state]] = parts[STATE_LABELS[state]] + counted_share * (states == state)
        gaps = STATE_LABELS[State.NOT_EXPORTED]
        parts |= {
            gaps: parts[gaps] + (~clock.logged & ~clock.between_exports),
            "Start-up and shutdown, excluded": operation.share - counted_share,
            "Unit off": clock.logged - operation.share,
            "Between exports": clock.between_exports.astype(np.float64),
        }
        return {
            name: float(clock.seconds[self.slots] @ part[self.slots]) / HOUR_S for name, part in parts.items()
        }

    @property
    def warnings(self) -> tuple[str, ...]:
        """The `cautions`, and the questions that stand in the way of the tonnes or of g/MWh."""
        if (lack := self._lack) is None:
            return self.cautions
        told = str(lack) if self.ledger.error else f"There is no figure for each MWh. {lack}"
        return tuple(dict.fromkeys([*self.cautions, told]))

    @cached_property
    def outside(self) -> str:
        """A sentence on the exceedances outside the period, if there are any."""
        whole = slice(0, len(self.clock))
        everywhere = self.limits if self.slots == whole else check_limits(self.stack, whole)
        if (others := _exceedances(everywhere) - _exceedances(self.limits)) > 0:
            return f"The data outside this period holds {counted(others, 'more exceedance')}."
        return ""

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """What stands against the figures, apart from the `questions`."""
        stack, told = self.stack, list[str]()
        for name in self._pollutants:
            told += evidence_warnings(stack.of(name), stack.readings(name), self.slots)
        told += [self.outside, *oxygen_warnings(stack, self.limits), *self._mass_warnings()]
        return tuple(dict.fromkeys(filter(None, told)))

    @property
    def _pollutants(self) -> list[str]:
        """Those whose limits were judged, and the one in view."""
        judged = (found.limit.tag for found in self.limits if found.means)
        return list(dict.fromkeys([*judged, self.ledger.tag.name]))

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """What the user must say before a limit is checked, or before there are tonnes or g/MWh."""
        asked = [*(found.question for found in self.limits), *(use.question for use in self.caps)]
        asked += [question_of(self._lack) if self._lack else None, *time_questions(self.stack.described)]
        return tuple(dict.fromkeys(filter(None, asked)))

    @cached_property
    def _lack(self) -> InputError | None:
        """Why there are no tonnes, or no g/MWh, where the user would miss them."""
        stack, ledger, tag = self.stack, self.ledger, self.ledger.tag
        if ledger.error:
            # Data with neither a flow nor a mass is only for verdicts.
            may_be_mass = is_mass(tag) or (not tag.unit and Aspect.BASIS in tag.guessed)
            has_flow = stack.flow_tag or "flow" in stack.undecided
            return ledger.error if may_be_mass or has_flow or stack.depends_on_the_load else None
        if not isinstance(lack := ledger.output, Unanswered):
            return None
        # A load in t/h of steam is plain, and gives no MWh. Only a limit then asks for them.
        is_plain = stack.load_tag and stack.load_tag.unit
        return None if is_plain and all(found.question != lack.question for found in self.limits) else lack

    def _mass_warnings(self) -> Iterator[str]:
        ledger = self.ledger
        if ledger.error:
            if self._lack and not question_of(ledger.error):
                yield ledger.obstacle
            return
        if self.total.lacks_mass:
            yield (
                f"The tonnes cover {self.total.accounted:.1%} of the operating time. The rest has no row, no "
                "valid reading or no flow, so they are a lower bound."
            )
        yield ledger.part
        if not is_mass(ledger.tag):
            yield from self._other_tonnes()

    def _other_tonnes(self) -> Iterator[str]:
        """Of each mass in the data that disagrees with the concentration times the flow."""
        stack, own = self.stack, self.ledger.tag
        if own.quantity is not Quantity.NOX or own.location is Location.BEFORE_SCR:
            return
        for tag in whole_masses(stack.described, own.quantity):
            if stack.holds(tag.name):
                tonnes = Ledger(stack, stack.readings(tag.name)).total(self.slots).all_tonnes
                if tonnes > 0 and not np.isclose(tonnes, self.total.all_tonnes, _SAME_TONNES):
                    yield (
                        f"'{tag.title}' adds up to {figure(tonnes)} t, unlike the tonnes from '{own.title}'. "
                        "If that is right, choose it as the pollutant."
                    )


def _exceedances(limits: Iterable[Compliance]) -> int:
    return sum(len(found.exceedances) for found in limits)


def account_of(
    plant: PlantData,
    study: Study | None = None,
    pollutant: str | None = None,
    shared: Sequence[CapUse] | None = None,
) -> Account:
    """For the plant's reporting period. The chosen model stands in for the analyser, in tonnes only.

    `shared` are the station's caps. Without them, this unit's tonnes are only a part of those that it holds.
    """
    if plant.recipe.points:
        raise InputError("A table of test points cannot be checked against a permit, or added up to tonnes.")
    if not (pollutant := pollutant or default_pollutant(plant)):
        raise InputError(
            "No tag is known to be an emission. Give one its quantity on the Data tab's Tags page."
        )
    stack = Stack(plant.dataset, plant.recipe, plant.permit, pollutant)
    slots = stack.clock.slots(*(plant.reporting.period or (-np.inf, np.inf)))
    slots = slots if slots.stop > slots.start else slice(0, len(stack.clock))
    model = study and study.chosen_for(pollutant)
    predict = partial(_predicted, model) if model and not model.of_no_use else None
    ledger = Ledger(stack, stack.readings(pollutant), predict)
    period = None if slots == slice(0, len(stack.clock)) else plant.reporting.period
    if shared is None:
        others = InputError("They are not counted here.")
        shared = station_caps({"": plant, "The other units": others}, period)
    caps = *unit_caps(plant, ledger, period), *shared
    return Account(stack, slots, check_limits(stack, slots), ledger, caps, bool(model) and not predict)


def _predicted(model: TrainedModel, dataset: Dataset) -> FloatArray | None:
    """None where the model cannot read this data."""
    try:
        predicted = apply_model(model, dataset).predicted
    except InputError:
        return None
    if not (model.own_error and model.time_axis and has_time_axis(dataset)):
        return predicted
    # Gaps in the past are filled at the level of the past.
    return model.floored(predicted + model.own_error * (positions_of(dataset) <= model.extent_in(dataset)[1]))
