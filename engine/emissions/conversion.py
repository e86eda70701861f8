"""A concentration on another basis, and the mass that it carries in a flow of flue gas."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.data.permit import Permit
from engine.importing.dataset import name_key
from engine.plant.measures import MG_PER_PPM, NEAR_AIR, Basis, basis_of, same_unit, tag_basis
from engine.plant.tag import Aspect, Tag

CONCENTRATION, FLOW = "mg/Nm³", "Nm³/h"
"""What a tag that states no unit is taken to be in."""

_KILOGRAMS = {"g": 1e-3, "kg": 1.0, "t": 1000.0, "tonne": 1000.0, "tonnes": 1000.0, "千克": 1.0, "吨": 1000.0}
_KILOGRAMS |= dict.fromkeys(("lb", "lbs"), 0.45359237)
_MEGAWATTS = {"": 1.0, "mw": 1.0, "kw": 1e-3, "mwh/h": 1.0, "kwh/h": 1e-3, "万kwh/h": 10.0}
_STANDARD_CUBIC_FOOT = 0.028316847 * 273.15 / 293.15  # In Nm³: US rules state it at 68 °F.
_MULTIPLES = {"": 1.0, "k": 1e3, "1000": 1e3, "103": 1e3, "万": 1e4, "104": 1e4}
_PER_HOUR = {"h": 1.0, "hr": 1.0, "min": 60.0, "m": 60.0, "s": 3600.0, "sec": 3600.0}
_VOLUME_FLOW = re.compile(r"[x×]?(k|1000|103|104|万)?(nm3|m3n|m3\(n\)|m3|d?scf)/?(hr?|min|m|s|sec)")


def basis_text(basis: Basis) -> str:
    wetness = {None: "", True: "wet", False: "dry"}[basis.wet]
    return " ".join(
        filter(None, [basis.unit, wetness, "" if basis.oxygen is None else f"@{basis.oxygen:g}% O2"])
    )


def rate_unit(tag: Tag) -> str:
    """The tag's bare unit. An amount for each row is read as one for each hour."""
    return tag_basis(tag).unit + ("/h" if tag.per_row else "")


def is_normal_flow(tag: Tag) -> bool:
    return not tag.actual_volume and _normal_cubic_metres(rate_unit(tag) or FLOW) is not None


def megawatts(tag: Tag) -> float:
    """In one of the load's unit; NaN for one such as t/h of steam."""
    return _MEGAWATTS.get(name_key(rate_unit(tag)), np.nan)


def kg_per_hour_of(tag: Tag) -> float | None:
    """In one of the tag's unit, if it is a mass. A ton may be short, long or metric, and so is none."""
    mass, _, time = name_key(rate_unit(tag)).partition("/")
    return _KILOGRAMS[mass] * _PER_HOUR[time] if mass in _KILOGRAMS and time in _PER_HOUR else None


def is_mass(tag: Tag) -> bool:
    return tag.per_row or kg_per_hour_of(tag) is not None


def _normal_cubic_metres(unit: str) -> float | None:
    """In an hour, for one of the unit."""
    if not (found := _VOLUME_FLOW.fullmatch(re.sub(r"[\^*·.]", "", name_key(unit)))):
        return None
    size = _STANDARD_CUBIC_FOOT if "scf" in found[2] else 1.0
    return _MULTIPLES[found[1] or ""] * size * _PER_HOUR[found[3]]


def _at_unknown_level(tag: Tag) -> bool:
    return tag.corrected and tag_basis(tag).oxygen is None


@dataclass(frozen=True, eq=False)
class Gas:
    """A pollutant's tag, the basis that it is read on, and the dry O2 on each slot, if that is measured."""

    tag: Tag
    permit: Permit
    oxygen: FloatArray | None

    @property
    def basis(self) -> Basis:
        return tag_basis(self.tag)

    def wanted(self, unit: str) -> Basis:
        """The basis of a limit in this unit. What it leaves unsaid is as the analyser reads."""
        own, typed = self.basis, basis_of(unit)
        oxygen = own.oxygen if typed.oxygen is None else typed.oxygen
        return Basis(typed.unit or own.unit, oxygen, own.wet if typed.wet is None else typed.wet)

    def factor(self, to: Basis) -> FloatArray | float:
        """What turns a reading into one on another basis: `C_ref = C (21 − O₂,ref) / (21 − O₂)`.

        A wet reading is divided by `1 − moisture`. Where either side does not say wet or dry, both are alike.
        """
        own = self.basis
        factor: FloatArray | float = 1.0
        if own.unit and to.unit and not same_unit(own.unit, to.unit):
            factor = self._milligrams(own.unit) / self._milligrams(to.unit)
        if None not in (own.wet, to.wet) and own.wet != to.wet:
            if self.permit.moisture_percent is None:
                raise InputError(
                    f"'{self.tag.title}' must be turned from {'wet to dry' if own.wet else 'dry to wet'} "
                    "gas, which needs the moisture. Give it under 'Units and basis', or with --moisture."
                )
            dry = 1 - self.permit.moisture_percent / 100
            factor = factor / dry if own.wet else factor * dry
        if self.changes_level(to):
            factor = factor * self._burnt(to.oxygen) / self._burnt(own.oxygen)
        return factor

    def kg_per_hour(self, flow: FloatArray | None, flow_tag: Tag | None) -> FloatArray | float:
        """What turns a reading into a mass flow. The concentration is first put on the basis of the flow."""
        if self.tag.per_row and Aspect.BASIS in self.tag.guessed:
            raise InputError(
                f"'{self.tag.title}' repeats each value on several rows, so it may be an amount for a longer "
                "time. Give its unit, such as kg/h, in the Data tab or with --unit."
            )
        if (size := kg_per_hour_of(self.tag)) is not None:
            return size
        if self.tag.per_row:
            raise InputError(
                f"'{self.tag.title}' is an amount in {self.basis.unit or 'no stated unit'}, which cannot be "
                "turned into tonnes. Give its unit as kg, t or lb, in the Data tab or with --unit."
            )
        if flow is None or flow_tag is None:
            raise InputError(
                "Tonnes need the flow of flue gas. Choose its tag in the Emissions tab, or with --flow."
            )
        basis = tag_basis(flow_tag)
        basis = replace(basis, wet=True) if self.takes_for_wet(flow_tag) else basis
        if flow_tag.actual_volume:
            raise InputError(
                f"Tonnes need a flow by normal volume, and '{flow_tag.title}' is at the stack's own "
                "temperature. Choose another tag with --flow, or derive one in the Data tab."
            )
        if _at_unknown_level(self.tag) != _at_unknown_level(flow_tag):
            tag, option = (self.tag, "--unit") if _at_unknown_level(self.tag) else (flow_tag, "--flow-unit")
            raise InputError(
                f"Tonnes need the oxygen level that '{tag.title}' is corrected to. Add it to the unit, like "
                f"'@6% O2', under 'Units and basis' or with {option}."
            )
        if (volume := _normal_cubic_metres(rate_unit(flow_tag) or FLOW)) is None:
            raise InputError(
                f"Tonnes need a flow by normal volume, such as Nm³/h or scfm, and '{flow_tag.title}' is in "
                f"{basis.unit}. Choose another tag, or derive one in the Data tab."
            )
        return self.factor(replace(basis, unit=CONCENTRATION)) * flow * (volume / 1e6)

    def changes_level(self, to: Basis) -> bool:
        """A tag that is corrected to an O2 level which it does not name is taken to be at the permit's."""
        return self.basis.oxygen != to.oxygen and not _at_unknown_level(self.tag)

    def takes_for_wet(self, flow: Tag) -> bool:
        """A flow that does not say is wet as a stack's meter reads it, once a dry reading has a moisture."""
        return self.basis.wet is False and tag_basis(flow).wet is None and bool(self.permit.moisture_percent)

    def _burnt(self, level: float | None) -> FloatArray | float:
        """`21 − O₂`, at a reference level or as measured. Near air it is not known."""
        air = self.permit.air_oxygen
        if level is not None:
            if level >= air:
                raise InputError(
                    f"A reference oxygen of {level:g}% is more than air holds. Correct the unit."
                )
            return air - level
        if self.oxygen is None:
            raise InputError(
                f"'{self.tag.title}' must be put on another oxygen basis, which needs the O2 at the stack. "
                "Choose its tag under 'Units and basis', or with --oxygen."
            )
        return np.where((self.oxygen >= 0) & (self.oxygen < air - NEAR_AIR), air - self.oxygen, np.nan)

    def _milligrams(self, unit: str) -> float:
        """Per Nm³, in one of the unit."""
        if same_unit(unit, CONCENTRATION):
            return 1.0
        if unit == "ppm" and (size := MG_PER_PPM.get(self.tag.quantity)):
            return size
        remedy = (
            "Say which gas it is, in the Data tab or with --gas" if unit == "ppm" else "Use ppm or mg/Nm³"
        )
        raise InputError(
            f"'{self.tag.title}' cannot be converted between {unit} and {CONCENTRATION}. {remedy}."
        )
