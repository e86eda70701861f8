"""What the advice would have saved over the history, and that saving as a measure for the audit."""

from dataclasses import dataclass

import numpy as np

from engine.advisor.actuators import SignalOffsets
from engine.advisor.case import Case
from engine.advisor.optimisation.advice import NO_CONTROLS
from engine.advisor.optimisation.aim import decide_for
from engine.advisor.optimisation.bounds import check_limits
from engine.advisor.optimisation.efficiency import Efficiency
from engine.advisor.optimisation.money import Tariff, Worth
from engine.advisor.optimisation.reagent import DOSE_ERROR, Loop
from engine.advisor.optimisation.surface import surface_at
from engine.audit.audit import Audit, Measure
from engine.audit.index import Indicator, Kind
from engine.audit.scoring.measures import cut_measure
from engine.core.arrays import FloatArray
from engine.core.constants import Z_90
from engine.core.errors import InputError
from engine.core.progress import Progress, Update, portion, silent
from engine.core.series import evenly, finite
from engine.core.text import figure
from engine.effects.evidence import Evidence
from engine.effects.judge import gather_evidence
from engine.plant.tag import Location
from engine.scr.dose import dose_in

_MOMENTS = 100  # More would take longer, and the margin is mostly that of the effects.


@dataclass(frozen=True)
class Savings:
    """`share` of the NOx, give or take `margin`, from advice at `advised` of `moments` moments.

    With a `set_point` for NOx, it is the share of the reagent. `source` names the tests that it rests on.
    Where there are prices, `worth` is that of a mean hour.
    """

    share: float
    margin: float
    moments: int
    advised: int
    location: Location
    fingerprint: str
    set_point: float | None = None
    source: str = ""
    worth: Worth | None = None

    @property
    def sentence(self) -> str:
        if not self.advised:
            return f"At none of {self.moments} moments of the history would a move have been advised."
        saved = f"{self.share:.1%} of the NOx, give or take {100 * self.margin:.1f} points"
        basis = f"It is an estimate, from advice at {self.advised} of {self.moments} moments."
        basis = " ".join(filter(None, [self.worth.sentence if self.worth else "", basis, self.source]))
        if self.set_point is not None:
            change = f"{abs(self.share):.1%} {'less' if self.share > 0 else 'more'} reagent"
            return (
                f"Holding NOx at {figure(self.set_point)} would have taken {change}, give or take "
                f"{100 * self.margin:.1f} points. {basis}"
            )
        if self.share < 0:
            return f"The cheapest operation would have made {-self.share:.1%} more NOx. {basis}"
        if self.location is Location.STACK:
            return f"Following the advice would have saved {saved}. {basis}"
        # Reagent goes with inlet less outlet NOx, and the outlet is held at its set-point.
        return (
            f"Following the advice would have saved at least {self.share:.1%} of the SCR's reagent, by "
            f"cutting {saved}, before the SCR. The stack would hardly have changed. {basis}"
        )


def estimate_savings(case: Case, progress: Progress = silent) -> Savings:
    """Advise on moments spread evenly over the history. Withheld advice saves nothing.

    Each moment counts by its load, as the flow of flue gas does. The model's errors do not average out.
    """
    unit, settings = case.unit, case.settings
    unit.require_history()
    check_limits(unit, settings)
    if not unit.controls:
        raise InputError(NO_CONTROLS)
    evidence = gather_evidence(unit, portion(progress, 0, 0.1))
    points = unit.whole_rows[evenly(np.arange(len(unit.whole_rows)), _MOMENTS)]
    loop = Loop(case)
    if unit.dosed and (settings.hold is not None or loop.is_scr) and loop.held:
        return _reagent_savings(loop, loop.held, evidence, points)
    cuts, margins = np.zeros((2, len(points)))
    offsets, tariff, source, worths = SignalOffsets(case), Tariff(case), "", list[Worth]()
    for number, point in enumerate(points):
        progress(Update("Advising on the history", 0.1 + 0.9 * number / len(points)))
        surface = surface_at(evidence, point[None])
        limits = offsets.at_load(float(unit.loads_of(point[None])[0])).limits
        rates = tariff.rates(surface)
        _, decision = decide_for(case, surface, limits, rates, {})
        cuts[number], margins[number] = decision.cut, decision.margin
        source = source or surface.evidence.source
        if rates and case.is_priced and not decision.obstacle:
            gain = Efficiency(surface, settings.o2_price).change(decision.settings)
            worths.append(tariff.worth(rates, decision.cut, gain, 0))
    parts: dict[str, float] = {}
    for part in dict.fromkeys(part for each in worths for part in each.parts):
        known = finite(np.array([each.parts.get(part, np.nan) for each in worths]))
        parts[part] = float(known.sum()) / len(points) if len(known) else np.nan
    weights = np.ones(len(points)) if unit.load is None else points[:, unit.load].clip(0)
    nox = unit.steady_of(0, points)
    total = max(float(weights @ nox), 1e-12)
    share = float(weights @ cuts) / total
    sampling = Z_90 * np.linalg.norm(weights * (cuts - share * nox)) / total
    margin = float(np.hypot(weights @ margins / total, sampling))
    return Savings(
        share,
        margin,
        len(points),
        int(np.count_nonzero(cuts)),
        case.location,
        case.savings_fingerprint,
        None,
        source,
        Worth(case.prices.currency, parts) if parts else None,
    )


def _reagent_savings(loop: Loop, aim: float, evidence: Evidence, points: FloatArray) -> Savings:
    """An SCR's moments are hours of the record, and an SNCR's the model's `points`."""
    if loop.is_scr and (balance := loop.balance()):
        hours = (dose_in(balance, hour) for hour in evenly(np.arange(len(balance.hours.flow)), _MOMENTS))
        moments = [loop.by_balance(dose, loop.shared_out(dose.now.flow[0])) for dose in hours]
    else:
        surfaces = (surface_at(evidence, point[None]) for point in points)
        moments = [loop.by_effect(surface) for surface in surfaces if not loop.doubt(surface)]
    pairs = [doses.totals[[doses.here, doses.least(aim)[0]]] for doses in moments]
    now, held = np.reshape(pairs, (-1, 2)).T
    case, total, saved = loop.case, max(now.sum(), 1e-12), now - held
    share, price = float(saved.sum() / total), case.prices.reagent_price
    margin = Z_90 * float(np.hypot(DOSE_ERROR * share, np.linalg.norm(saved - share * now) / total))
    counts = max(len(now), 1) if loop.is_scr else len(points), int(np.count_nonzero(saved))
    worth = (
        Worth(case.prices.currency, {"reagent": price * float(saved.sum()) / counts[0]}) if price else None
    )
    return Savings(share, margin, *counts, case.location, case.savings_fingerprint, aim, worth=worth)


def nox_indicators(audit: Audit) -> list[Indicator]:
    """The indicators that a cut could improve, those that name NOx first."""
    lower = [indicator for indicator in audit.index.indicators if indicator.kind is Kind.LOWER]
    return sorted(
        lower, key=lambda one: not any(word in one.name.casefold() for word in ("nox", "nitrogen", "氮"))
    )


def savings_measure(
    case: Case, savings: Savings | None, audit: Audit, plant: str, year: int, indicator: str
) -> Measure:
    if savings is None or savings.fingerprint != case.savings_fingerprint:
        raise InputError("The saving is out of date. Estimate it again first.")
    if savings.set_point is not None:
        raise InputError("Holding a set-point saves reagent and not NOx, so it is no measure.")
    if savings.share < 0:
        raise InputError(
            "The cheapest operation makes more NOx, so it is no measure. Aim for the lowest NOx."
        )
    if savings.location is not Location.STACK:
        raise InputError(
            "A cut before the SCR saves reagent and leaves the stack as it is, so it is no measure."
        )
    source = ", from simulated data" if case.simulated else ""
    title = f"Follow the combustion advice: {savings.share:.1%} less NOx{source}"
    return cut_measure(audit, plant, year, indicator, savings.share, title)
