"""One unit's part in the station's totals: its tonnes of NOx, and what they lack."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.core.constants import DAY_S
from engine.core.errors import InputError
from engine.data.log import Log
from engine.data.plant import PlantData
from engine.data.roles import tag_meant
from engine.emissions.account import Account, account_of
from engine.emissions.cap_use import CapUse
from engine.emissions.compliance import Compliance
from engine.emissions.permit_tags import stack_tag
from engine.emissions.tables import reservations, shortfall
from engine.plant.tag import Quantity, Tag
from engine.plant.units import full_name
from engine.study.study import Study


@dataclass(frozen=True, eq=False)
class UnitAccount:
    """`account` is of the pollutant. A unit without one may still have `judged` its limits on other tags.

    `obstacle` says why the tonnes are not known, and `gap` which days the unit's data lacks.
    """

    name: str
    account: Account | None = None
    judged: Account | None = None
    obstacle: str = ""
    gap: str = ""
    log: Log | None = None

    @property
    def tonnes(self) -> float:
        return self.account.total.all_tonnes if self.account and not self.obstacle else math.nan

    @property
    def lack(self) -> str:
        """Why the tonnes are unknown, or only a part."""
        if self.account is None or self.obstacle:
            return self.obstacle
        return " ".join(filter(None, [shortfall(self.account.total), self.account.ledger.part, self.gap]))

    @property
    def limits(self) -> tuple[Compliance, ...]:
        return self.judged.limits if self.judged else ()

    @property
    def caps(self) -> list[CapUse]:
        """The unit's own."""
        uses = self.judged.caps if self.judged else ()
        return [replace(use, plant_unit=self.name) for use in uses if not use.cap.station]

    @property
    def g_per_mwh(self) -> float:
        return self.account.total.g_per_mwh if self.account and not self.obstacle else math.nan

    @property
    def warnings(self) -> list[str]:
        told = [self.obstacle, self.gap, *reservations(self.limits)]
        told += self.judged.warnings if self.judged else ()
        return list(filter(None, dict.fromkeys(told)))

    @cached_property
    def days(self) -> set[float]:
        """The starts of the calendar days that have rows."""
        if self.account is None or not (clock := self.account.clock).dated:
            return set()
        slots = self.account.slots
        return set((np.unique(clock.wall[slots][clock.logged[slots]] // DAY_S) * DAY_S).tolist())


def unit_account(
    name: str, plant: PlantData, study: Study, pollutant: str | None = None, shared: Sequence[CapUse] = ()
) -> UnitAccount:
    """Over the plant's reporting period, and of its NOx unless a `pollutant` is typed. It raises no error."""
    try:
        tag = stack_tag(plant, Quantity.NOX, "t") if pollutant is None else typed_tag(plant, pollutant)
        account = _over_period(plant, study, tag.name, shared)
    except InputError as error:
        judged = None
        if plant.permit.limits or plant.permit.caps:
            with suppress(InputError):
                judged = _over_period(plant, None, None, shared)
        return UnitAccount(name, None, judged, str(error))
    return UnitAccount(name, account, account, account.ledger.obstacle)


def _over_period(
    plant: PlantData, study: Study | None, pollutant: str | None, shared: Sequence[CapUse]
) -> Account:
    """An account by itself falls back on all the data, which must not be added to another's period."""
    account, period = account_of(plant, study, pollutant, shared), plant.reporting.period
    if period and not account.clock.logged[account.clock.slots(*period)].any():
        raise InputError("It has no rows in this period.")
    return account


def typed_tag(plant: PlantData, typed: object) -> Tag:
    """The tag that the user means, with or without its unit's mark."""
    return plant.recipe.tag(tag_meant(plant.dataset, plant.recipe, full_name(plant.dataset, str(typed))))


def held_tag(plant: PlantData, typed: object) -> Tag | None:
    """The same, or None where this unit has no such tag."""
    with suppress(InputError):
        return typed_tag(plant, typed) if typed != "" else None
    return None
