"""The reagent's feed-forward table: the flow that holds the set-point, by load and inlet NOx."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.advisor.case import Case
from engine.advisor.optimisation.reagent import Doses, Loop
from engine.advisor.optimisation.surface import surface_at
from engine.core.arrays import FloatArray
from engine.core.series import median, significant
from engine.core.table import Column, Kind, ResultTable, Row
from engine.effects.evidence import Evidence
from engine.plant.tag import Tag
from engine.plant.wording import amount
from engine.scr.balance import reagent_size
from engine.scr.dose import reactor_of, usual_dose

_INLET_QUANTILES = (0.1, 0.5, 0.9)
_MISSED_SHARE = 0.05  # Of the set-point.


@dataclass(frozen=True)
class Dose:
    """At a load and an inlet NOx, which is NaN where none is measured, the `flow` leaves this much `nox`.

    `others` are the flows of the other ducts.
    """

    load: float
    inlet: float
    flow: float
    nox: float
    others: tuple[float, ...] = ()


@dataclass(frozen=True)
class FeedForward:
    """`doses` are at a low, the usual and a high inlet NOx for each breakpoint, or else one for each.

    They are `capped` at today's where nothing gives the `set_point`, which is then the usual NOx.
    """

    reagent: Tag
    inlet: Tag | None
    set_point: float
    doses: tuple[Dose, ...]
    capped: bool = False
    others: tuple[Tag, ...] = ()

    def sentence(self, nox: Tag) -> str:
        level = amount(self.set_point, nox)
        if not self.capped:
            is_short = any(dose.nox > self.set_point * (1 + _MISSED_SHARE) for dose in self.doses)
            return f"The feed-forward table holds it at {level}{', where that is in reach' * is_short}."
        return (
            f"Without a NOx set-point, the feed-forward table aims at the usual {level} and adds no reagent."
        )

    @property
    def usual_flows(self) -> dict[str, tuple[float, ...]]:
        """Each reagent's at the breakpoints."""
        doses = self.doses[1 :: len(_INLET_QUANTILES)] if self.inlet else self.doses
        flows = zip(*((dose.flow, *dose.others) for dose in doses), strict=True)
        return {tag.name: each for tag, each in zip((self.reagent, *self.others), flows, strict=True)}

    def table(self, load: Tag) -> ResultTable:
        reagents = self.reagent, *self.others
        columns = (
            Column("load", load.heading, Kind.NUMBER),
            *([Column("inlet", self.inlet.heading, Kind.NUMBER)] if self.inlet else []),
            *(Column(f"flow {tag.name}", tag.heading, Kind.NUMBER) for tag in reagents),
            Column("nox", "Expected NOx", Kind.NUMBER),
            Column("note", "Note"),
        )
        rows: list[Row] = [
            {
                "load": dose.load,
                "inlet": dose.inlet,
                "nox": significant(dose.nox),
                **{
                    f"flow {t.name}": flow
                    for t, flow in zip(reagents, (dose.flow, *dose.others), strict=True)
                },
                "note": "Set-point out of reach" * (abs(dose.nox / self.set_point - 1) > _MISSED_SHARE),
            }
            for dose in self.doses
        ]
        return ResultTable(columns, rows).without_empty()


def feed_forward(case: Case, evidence: Evidence, loads: FloatArray, today: FloatArray) -> FeedForward | None:
    """None unless the reagent's effect is known at all these loads. `today` are the curves there."""
    unit = case.unit
    if not (unit.reagents and unit.dosed):
        return None
    # A table is not reached in one move, so the largest steps do not apply.
    limits = {name: replace(limit, step=None) for name, limit in case.settings.limits.items()}
    loop = Loop(replace(case, settings=replace(case.settings, limits=limits)))
    aim = loop.aim or significant(median(unit.nox.signals.target))
    flows = today[:, [unit.controls.index(column) for column in unit.reagents]]
    inlet = (
        next((d.inlet.tag for d in loop.record.ducts if d.inlet), None)
        if loop.record and loop.is_scr
        else None
    )
    found = list(_by_balance(loop, loads, flows) if inlet else _by_effect(loop, evidence, loads, flows))
    if {load for load, _, _ in found} != set(loads.tolist()) or not aim > 0:
        return None
    rows = []
    for load, level, doses in found:
        place = doses.least(aim)[0] if loop.aim else min(doses.least(aim)[0], doses.here)
        flow, *others = (significant(each, 4) for each in doses.rounded(place))
        rows.append(Dose(load, level, flow, float(doses.nox[place]), tuple(others)))
    reagent, *twins = found[0][2].tags
    return FeedForward(reagent, inlet, aim, tuple(rows), not loop.aim, tuple(twins))


def _by_balance(loop: Loop, loads: FloatArray, today: FloatArray) -> Iterator[tuple[float, float, Doses]]:
    """The usual dose, in today's proportion of the ducts. Without an aim it is at most today's."""
    unit, record, balance = loop.case.unit, loop.record, loop.balance()
    if not (record and record.load and balance):
        return
    reactor, tags = reactor_of(record, at_outlets=loop.at_outlets), [unit.tags[c] for c in unit.reagents]
    known = np.flatnonzero(np.isfinite(reactor.gas + reactor.inlet) & (record.load.values > 0))
    # A duct whose flow is no control has its part in the balance all the same.
    first = next(iter(shares := loop.shared_out(1.0)))
    sizes = np.array([reagent_size(tag, first) for tag in tags])
    controlled = float(sizes @ [shares.get(tag, 0) for tag in tags]) or 1.0
    for load, flows in zip(loads.tolist(), today, strict=True):
        if not flows.sum() > 0:
            return
        rows = known[unit.near_load(record.load.values[known], load)]
        gas = load * median(reactor.gas[rows] / record.load.values[rows])
        inlets = [significant(each) for each in np.quantile(reactor.inlet[rows], _INLET_QUANTILES)]
        usual = [usual_dose(balance, gas, inlet) for inlet in inlets]
        most = controlled * usual[1].now.flow[0] / (flows @ sizes)
        parts = flows * (most if loop.aim else min(most, 1)) / usual[1].now.flow
        for inlet, dose in zip(inlets, usual, strict=True):
            own = dict(zip(tags, (parts * dose.now.flow).tolist(), strict=True))
            yield (
                load,
                inlet,
                loop.by_balance(dose.at_flow(parts @ sizes * dose.now.flow[0] / controlled), own),
            )


def _by_effect(
    loop: Loop, evidence: Evidence, loads: FloatArray, today: FloatArray
) -> Iterator[tuple[float, float, Doses]]:
    unit = evidence.unit
    for load, flows in zip(loads.tolist(), today, strict=True):
        point = np.median(unit.rows_near(load), axis=0)
        point[unit.load], point[unit.reagents] = load, flows
        surface = surface_at(evidence, point[None])
        if not loop.doubt(surface):
            yield load, np.nan, loop.by_effect(surface)
