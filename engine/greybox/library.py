"""Everything that a search may build an equation from, for one set of signals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.errors import InputError
from engine.data.signals import Signals
from engine.greybox.offers import Offer, generic_offers
from engine.greybox.physics import physical_offers
from engine.greybox.settings import GreyboxSettings
from engine.greybox.variables import Variables, significant

_USUAL_DELAY_S = 1800
_USUAL_DELAY_ROWS = 30


@dataclass(frozen=True, eq=False)
class Library:
    """`offers` are keyed by their meaning, as genes refer to them. `signs` maps an input to +1 or −1."""

    offers: dict[str, Offer]
    pinned: tuple[str, ...]
    signs: dict[int, int]
    max_delay: int
    time_constants: tuple[float, ...]

    @cached_property
    def inputs(self) -> list[int]:
        return sorted({column for offer in self.offers.values() for column in offer.inputs})


def build_library(signals: Signals, settings: GreyboxSettings, inputs: list[int]) -> Library:
    """The offers on these input columns. They depend on the inputs' ranges, and never on the target."""
    variables = Variables(signals, inputs)
    if not variables.tags:
        raise InputError("None of the inputs changes in this data. Choose other inputs or load more data.")
    offers = [offer for tag in variables.tags for offer in generic_offers(tag)]
    offers = [o for o in (*offers, *physical_offers(variables)) if o.element not in settings.switched_off]
    if not offers:
        raise InputError("No element that suits these tags is switched on. Tick more elements.")
    delay = _max_delay(signals, settings)
    return Library(
        {offer.meaning: offer for offer in offers}, (), {}, delay, _time_constants(delay, settings)
    )


def _max_delay(signals: Signals, settings: GreyboxSettings) -> int:
    if not settings.dynamic:
        return 0
    if settings.max_delay is not None:
        return settings.max_delay
    rows = _USUAL_DELAY_ROWS if signals.step_s is None else np.clip(_USUAL_DELAY_S / signals.step_s, 2, 180)
    return int(min(rows, len(signals) / 10))


def _time_constants(max_delay: int, settings: GreyboxSettings) -> tuple[float, ...]:
    if not settings.dynamic:
        return ()
    return tuple(significant(rows) for rows in np.geomspace(0.4, 3 * max(max_delay, 5), 80))
