"""What groups are compared in: NOx, reagent, CO and heat rate, as far as the unit has them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.unit_sizes import scale
from engine.explain.rows import UnitRows
from engine.plant.measures import rate_unit, same_unit
from engine.plant.tag import Quantity, Tag
from engine.scr.balance import reagent_size

_FUEL_UNITS = (("kg/h", "kg/MWh"), ("Nm³/h", "Nm³/MWh"), ("MJ/h", "kJ/kWh"))


@dataclass(frozen=True, eq=False)
class Output:
    """`tag` gives the title and the unit. It is made up where the `values` come from several `sources`."""

    tag: Tag
    sources: tuple[Tag, ...]
    values: FloatArray


def output_of(rows: UnitRows, tags: Sequence[Tag], title: str = "") -> Output:
    """The mean of the tags that are in the first one's unit."""
    alike = tuple(tag for tag in tags if same_unit(tag.unit, tags[0].unit))
    values = np.mean([rows.values(tag.name) for tag in alike], axis=0)
    return Output(
        Tag(title, alike[0].unit, quantity=alike[0].quantity) if alike[1:] else alike[0], alike, values
    )


def furnace_nox(rows: UnitRows, tag: Tag) -> Output | None:
    """The NOx nearest to the flame: the tag itself where it is that."""
    described = rows.described
    inlets = list(dict.fromkeys(duct.inlet.tag for duct in described.ducts if duct.inlet.tag))
    if tag.quantity is Quantity.NOX and (described.is_untreated(tag) or not inlets):
        return output_of(rows, [tag])
    tags = inlets or [each for each in [described.stack.nox.tag] if each]
    return output_of(rows, tags, "Inlet NOx") if tags else None


def reagent_flow(rows: UnitRows) -> Output | None:
    """Of all ducts together."""
    flows = tuple(dict.fromkeys(duct.reagent.tag for duct in rows.described.ducts if duct.reagent.tag))
    values = [rows.values(each.name) * reagent_size(each, flows[0]) for each in flows]
    return Output(Tag("Reagent", rate_unit(flows[0])), flows, np.sum(values, axis=0)) if flows else None


def other_outputs(rows: UnitRows, tag: Tag) -> Iterator[tuple[str, Output]]:
    """Beside the tag, each under its key."""
    described = rows.described
    if (nox := furnace_nox(rows, tag)) and nox.tag != tag:
        yield "nox", nox
    if reagent := reagent_flow(rows):
        yield "reagent", reagent
    if (co := described.readings(Quantity.CO)) and tag not in co:
        yield "co", output_of(rows, [each for each in co if each.place is co[0].place], "CO")
    if (heat_rate := _heat_rate(rows)) and heat_rate.tag != tag:
        yield "heat_rate", heat_rate


def _heat_rate(rows: UnitRows) -> Output | None:
    """Its own tag, or else the heat or the only fuel for each MWh. Two fuels cannot be added up."""
    described, mills = rows.described, rows.mills
    if own := described.readings(Quantity.HEAT_RATE):
        return output_of(rows, own[:1])
    fuels = described.fuels
    if mills and all(tag.quantity is Quantity.COAL_FLOW for tag in fuels):
        fuels = fuels if len(fuels) == 1 else list(mills)
    elif mills or fuels[1:]:
        fuels = []
    fuels = described.readings(Quantity.HEAT_INPUT)[:1] or fuels
    with suppress(InputError):
        for flow, unit in _FUEL_UNITS if fuels else ():
            if size := scale(rate_unit(fuels[0]), flow):
                power = rows.stack.gas(fuels[0].name).megawatts()
                total = size * np.sum([rows.values(tag.name) for tag in fuels], axis=0)
                tag = Tag("Heat rate" if unit == "kJ/kWh" else "Fuel", unit)
                return Output(tag, tuple(fuels), total / np.where(power > 0, power, np.nan))
    return None
