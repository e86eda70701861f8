"""Everything that a search may build an equation from, for one set of signals."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.errors import InputError
from engine.data.signals import Signals
from engine.greybox.bend import Bend
from engine.greybox.equation import Equation, Factor
from engine.greybox.genome import Gene, Genome
from engine.greybox.offers import Offer, generic_offers
from engine.greybox.own_terms import own_offer
from engine.greybox.physics import physical_offers
from engine.greybox.sample import usable_inputs
from engine.greybox.settings import Element, GreyboxSettings
from engine.greybox.variables import Variables, significant
from engine.models.expression import Expression, delayed_by

_USUAL_DELAY_S = 1800
_USUAL_DELAY_ROWS = 30


@dataclass(frozen=True, eq=False)
class Library:
    """`offers` are keyed by their meaning, as genes refer to them. `signs` maps an input to +1 or −1.

    With a `bend`, equations are searched for and fitted on the straightened target.
    """

    offers: dict[str, Offer]
    pinned: tuple[str, ...]
    signs: dict[int, int]
    max_delay: int
    time_constants: tuple[float, ...]
    bend: Bend | None = None

    @cached_property
    def inputs(self) -> list[int]:
        return sorted({column for offer in self.offers.values() for column in offer.inputs})

    def factor(self, gene: Gene) -> Factor:
        offer = self.offers[gene.offer]
        return Factor(gene, offer.element, delayed_by(offer.build(gene.constant), gene.delay))

    def terms(self, genome: Genome) -> list[tuple[Factor, ...]]:
        return [tuple(map(self.factor, term)) for term in genome.terms]

    def keeping(self, equation: Equation) -> Self:
        """With the equation's bend and the factors that it lacks, whose guards keep them clear of poles."""
        offers = dict(self.offers)
        forms: dict[str, dict[float, Expression]] = {}
        for factor in (f for term in equation.terms for f in term.factors if f.meaning not in self.offers):
            known = forms.setdefault(factor.meaning, {})
            known[factor.gene.constant] = delayed_by(factor.expression, -factor.gene.delay)
            offers[factor.meaning] = Offer(
                factor.element, factor.meaning, known.__getitem__, tuple(sorted(known))
            )
        return replace(self, offers=offers, bend=equation.bend)


def build_library(signals: Signals, settings: GreyboxSettings, inputs: list[int]) -> Library:
    """The offers on these input columns. They depend on the inputs' ranges, and never on the target."""
    variables, target = Variables(signals, inputs), signals.target_tag.name
    if not variables.tags:
        raise InputError("None of the inputs changes in this data. Choose other inputs or load more data.")
    offers = [offer for offer in _all_offers(variables) if offer.element not in settings.switched_off]
    own = {term: own_offer(term.formula, variables) for term in settings.own_terms if term.target == target}
    offers += own.values()
    if not offers:
        raise InputError("No element that suits these tags is switched on. Tick more elements.")
    pinned = tuple(dict.fromkeys(offer.meaning for term, offer in own.items() if term.pinned))
    if len(pinned) > settings.max_terms:
        raise InputError(f"{len(pinned)} terms are pinned. Unpin some, or allow at least that many terms.")
    signs = {
        variables.names.index(sign.tag): 1 if sign.rises else -1
        for sign in settings.signs
        if sign.target == target and any(tag.name == sign.tag for tag in variables.tags)
    }
    delay = _max_delay(signals, settings)
    by_meaning = {offer.meaning: offer for offer in offers}
    return Library(by_meaning, pinned, signs, delay, _time_constants(delay, settings))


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


@dataclass(frozen=True)
class Survey:
    """Which tags each element is offered for, and why any of the engineer's formulas cannot be used."""

    tags: dict[Element, list[str]]
    problems: dict[str, str]


def survey(signals: Signals, formulas: Iterable[str]) -> Survey:
    variables = Variables(signals, usable_inputs(signals))
    columns: dict[Element, set[int]] = {}
    for offer in _all_offers(variables):
        columns.setdefault(offer.element, set()).update(offer.inputs)
    problems = {}
    for formula in formulas:
        try:
            own_offer(formula, variables)
        except InputError as error:
            problems[formula] = str(error)
    names = {
        element: [variables.names[column] for column in sorted(used)] for element, used in columns.items()
    }
    return Survey(names | {Element.SQUARE_LAW: [signals.target_tag.name]}, problems)


def _all_offers(variables: Variables) -> list[Offer]:
    return [*(offer for tag in variables.tags for offer in generic_offers(tag)), *physical_offers(variables)]
