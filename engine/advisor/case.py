"""All that a piece of the advisor's work depends on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from engine.advisor.output_limits import past_permit, unguarded_limits, within_permit
from engine.advisor.settings import AdvisorSettings, Aim
from engine.core.fingerprint import fingerprint
from engine.data.permit import Averaging, EmissionLimit, Permit, Reporting
from engine.data.recipe import Recipe
from engine.effects.unit import Unit
from engine.importing.dataset import Dataset
from engine.plant.clock import Interval
from engine.plant.tag import Location
from engine.scr.set_point import nox_limits


@dataclass(frozen=True, eq=False)
class Case:
    """`history` is the unit's record, and `dataset` what is watched: the same, or a command's files.

    `location` may be a guess, and counts as the stack where it is not settled. The `permit` is the plant
    data's, and heeds only the user's own answer, which is in the `recipe`.
    """

    unit: Unit
    history: Dataset
    dataset: Dataset
    settings: AdvisorSettings
    location: Location
    recipe: Recipe
    permit: Permit
    prices: Reporting

    @property
    def is_priced(self) -> bool:
        return replace(self.prices, period=None, currency="") != Reporting()

    @property
    def aim(self) -> Aim:
        """Whoever has given a price is not led to lose money."""
        return self.settings.aim or (Aim.COST if self.is_priced else Aim.NOX)

    def with_limit(self, value: float, minutes: float) -> Self:
        """With one rolling limit on the target, in place of the permit's own on it."""
        target = self.unit.target.name
        others = (limit for limit in self.permit.limits if limit.tag != target)
        limits = (EmissionLimit(target, value, Averaging(Interval.MINUTES, minutes)), *others)
        return replace(self, permit=replace(self.permit, limits=limits))

    def measured_at(self, location: Location) -> Self:
        target = self.recipe.tag(self.unit.target.name).measured_at(location)
        return replace(self, location=location, recipe=self.recipe.with_tag(target))

    @cached_property
    def capped(self) -> AdvisorSettings:
        """The settings that advice keeps: as typed, with the permit's cap on each guard."""
        return within_permit(self.settings, self.unit, self.permit)

    def permit_warnings(self, expected: Mapping[str, float]) -> tuple[str, ...]:
        """On the limits that advice does not keep, where it leaves each output at its `expected` level."""
        unit, permit = self.unit, self.permit
        return *past_permit(unit, expected, permit), *unguarded_limits(unit, self.recipe, permit)

    @property
    def simulated(self) -> bool:
        return self.dataset.simulated or self.unit.nox.simulated

    @property
    def monitoring_fingerprint(self) -> str:
        settings, recipe = self.settings, self.recipe
        permit = (self.permit, recipe.tags, recipe.derived) if self.permit.limits else ()
        watched = self.dataset, settings.replay, settings.smallest_shift_percent
        # Earlier releases raised shifts from a model of no use.
        return fingerprint(self.unit.fingerprint, watched, permit, *[True] * self.unit.unexplained)

    @property
    def limits_fingerprint(self) -> str:
        """Of the results that rest on the history and the limits alone."""
        settings = self.capped
        held: tuple[object, ...] = () if settings.hold is None else (settings.hold,)
        permit = (self.permit,) if nox_limits(self.recipe, self.permit) else ()
        if self.unit.dosed and (held or permit):
            held += self.unit.plant.scr, *permit
        return fingerprint(self.unit.evidence_fingerprint, settings.limits, settings.seed, *held)

    @property
    def savings_fingerprint(self) -> str:
        return fingerprint(self.limits_fingerprint, self.location, *self.money)

    @property
    def advice_fingerprint(self) -> str:
        end = self.settings.replay and self.settings.replay.end
        return fingerprint(self.limits_fingerprint, self.dataset, end, self.settings.o2_price, *self.money)

    @property
    def money(self) -> tuple[object, ...]:
        """What a result that follows the aim also depends on."""
        money = self.aim, replace(self.prices, period=None), self.settings.o2_price, self.permit
        return money if self.is_priced or self.aim is Aim.COST else ()

    @property
    def record_fingerprint(self) -> str:
        return fingerprint(self.unit.fingerprint, self.history, self.dataset)

    @property
    def proof_fingerprint(self) -> str:
        settings = self.settings
        return fingerprint(self.record_fingerprint, settings.before, settings.after, settings.changed)
