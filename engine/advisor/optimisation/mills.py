"""A better pattern of mills for the present load. Only the operator knows which of them are free."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.advisor.case import Case
from engine.advisor.output_limits import limits_of
from engine.core.constants import DAY_S
from engine.core.errors import InputError
from engine.core.series import BLOCK_S, median, rows_in
from engine.core.text import figure
from engine.effects.response import log_floor_of
from engine.explain.groups.grouping import pattern_name
from engine.explain.groups.mills import MillBands
from engine.explain.groups.outputs import furnace_nox
from engine.explain.rows import UnitRows, unit_rows
from engine.plant.tag import Quantity, Tag
from engine.plant.timeline import positions_of
from engine.plant.wording import amount

_RECENT_S = 56 * DAY_S  # Mills wear and are overhauled, and advice must not wait for years of rows.
_WORTH = 0.02  # Of the NOx. A smaller cut does not repay the upset of a mill change.


@dataclass(frozen=True)
class MillGain:
    """At like load, the `better` pattern has made a `cut` in `nox` against the `present` one, in `hours`."""

    present: str
    better: str
    nox: Tag
    cut: float
    margin: float
    hours: float
    saves_reagent: bool

    @property
    def sentence(self) -> str:
        cut = f"{amount(self.cut, self.nox, 2)} lower than with {self.present}"
        told = f"At such loads {self.nox.title} has been {cut}, give or take {figure(self.margin, 2)}."
        return (
            f"Use mills {self.better} if they are free. {told}{' That saves reagent.' * self.saves_reagent}"
        )


def mill_gain(case: Case, position: float, guards: Mapping[str, float]) -> MillGain | None:
    """None unless the gain is clear, and each of the `guards` would keep its limits from where it stands."""
    try:
        rows = unit_rows(case.unit.plant, (position - _RECENT_S, position))
        load, pattern = _present(case, rows, position)
        if not (pattern and (nox := furnace_nox(rows, case.unit.target))):
            return None
        bands = MillBands(rows, nox, rows.clock.positions <= position, quick=True)
    except InputError:  # No two patterns have run at like load.
        return None
    here = np.flatnonzero((bands.bands == bands.band_of(np.array(load))) & (bands.patterns == pattern))
    if not (len(here) and (found := bands.compare(nox.values)) and found.repeated[here[0]]):
        return None
    present = np.eye(len(bands.bands))[here[0]]
    rivals = [g for g in np.flatnonzero(bands.proven(found)).tolist() if bands.carries(g, np.array(load))]
    for group in sorted(set(rivals) - {here[0]}, key=lambda each: found.effects[each]):
        change, margin = found.excess(group, present, len(rivals))
        if -change > max(margin, _WORTH * found.mean) and _keeps_guards(case, bands, group, here[0], guards):
            names = (pattern_name(rows.mills, each) for each in (pattern, bands.patterns[group]))
            saves = bool(bands.reagent and sum(bands.reagent.excess(group, present)) < 0)
            return MillGain(
                next(names), next(names), nox.tag, -change, margin, float(bands.hours[group]), saves
            )
    return None


def _present(case: Case, rows: UnitRows, position: float) -> tuple[float, int]:
    """The load and the mills in service. The pattern is 0 if one is not read, or has just changed."""
    stop = int(positions_of(case.dataset).searchsorted(position, "right"))
    recent = case.dataset.between(max(stop - 1 - rows_in(BLOCK_S, rows.clock.step_s), 0), stop)
    columns = [recent.find(tag.name) for tag in (rows.load_tag, *rows.mills) if tag]
    read = [each.values[np.isfinite(each.values)] for each in columns if each]
    if len(read) <= len(rows.mills) or not rows.mills or not all(map(len, read)):
        return np.nan, 0
    pattern = 0
    for place, tag in enumerate(rows.mills):
        runs = read[1 + place] >= rows.values(tag.name)[rows.shares[:, place] > 0].min(initial=np.inf)
        if runs.any() != runs.all():
            return np.nan, 0
        pattern += int(runs[0]) << place
    return median(read[0]), pattern


def _keeps_guards(
    case: Case, bands: MillBands, group: int, present: int, guards: Mapping[str, float]
) -> bool:
    """At either end of the change's interval. An emission changes by a share, and slip falls with the NOx."""
    for guard in (each for each in case.unit.measured[1:] if each.target_tag.quantity is not Quantity.SLIP):
        values, level = bands.rows.values(guard.target), guards.get(guard.target, np.nan)
        floor = log_floor_of(values) if guard.target_tag.quantity.is_emission else None
        found = bands.compare(values if floor is None else np.log(values.clip(0) + floor))
        change, margin = found.excess(group, np.eye(len(bands.bands))[present]) if found else (np.nan, np.nan)
        ends = np.array([change - margin, change + margin])
        least, most = level + ends if floor is None else (level + floor) * np.exp(ends) - floor
        low, high = limits_of(guard, case.capped)
        if np.isfinite([low, high]).any() and not (min(low, level) <= least and most <= max(high, level)):
            return False
    return True
