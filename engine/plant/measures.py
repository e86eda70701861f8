"""Units as historians spell them, and the conversions that emission limits need."""

import re
import unicodedata
from dataclasses import dataclass, replace

from engine.plant.tag import Aspect, Quantity, Tag

MG_PER_PPM = {Quantity.NOX: 2.0525, Quantity.CO: 1.2497}
MG_PER_PPM |= {Quantity.SO2: 2.8582, Quantity.SLIP: 0.7598, Quantity.HCL: 1.6267}
"""mg/Nm³ in one ppm: the molar mass over 22.414 l/mol, with NOx counted as NO₂."""

REFERENCE_OXYGEN = {"coal": 6.0, "oil and gas": 3.0, "gas turbine": 15.0}
AIR_OXYGEN = 21.0
US_AIR_OXYGEN = 20.9
NEAR_AIR = 1.0  # Points of O2. Nearer to air than this, the factor of an O2 correction has no bound.

_PRESSURES = ("Pa", "hPa", "kPa", "MPa", "bar", "mbar", "inHg", "psi", "psig", "psia")
# Each unit's usual form, what it measures, and its other spellings after `_plain`.
_UNITS: dict[str, tuple[Quantity, str]] = {
    "°C": (Quantity.TEMPERATURE, "c degc degreec degreesc celsius oc 度 摄氏度"),
    "°F": (Quantity.TEMPERATURE, "f degf degreef degreesf fahrenheit"),
    "K": (Quantity.TEMPERATURE, "kelvin degk"),
    "MW": (Quantity.LOAD, "mwe megawatt megawatts 兆瓦"),
    "kW": (Quantity.UNKNOWN, ""),
    "%": (Quantity.UNKNOWN, "percent pct vol% %vol %v/v %o2 o2% %rh"),
    "ppm": (Quantity.UNKNOWN, "ppmv ppmvd ppmd ppmvw vppm μl/l μmol/mol"),
    "mg/Nm³": (Quantity.UNKNOWN, "mg/m3n mg/m3(n) mg/m3(std) 毫克/标立方米"),
    "mg/m³": (Quantity.UNKNOWN, "毫克/立方米"),
    "lb/MMBtu": (Quantity.UNKNOWN, "lbs/mmbtu"),
    "t/h": (Quantity.FLOW, "tph t/hr ton/h tons/h tons/hr tonne/h 吨/小时 吨/时"),
    "kg/h": (Quantity.FLOW, "kg/hr"),
    "kg/s": (Quantity.FLOW, "kg/sec"),
    "klb/h": (Quantity.FLOW, "klb/hr kpph klbs/hr"),
    "m³/h": (Quantity.FLOW, "m3/hr"),
    "Nm³/h": (Quantity.FLOW, "nm3/hr"),
    "kNm³/h": (Quantity.FLOW, ""),
    "gpm": (Quantity.FLOW, "gal/min"),
    "kgal/min": (Quantity.FLOW, "kgpm"),
    **dict.fromkeys(_PRESSURES, (Quantity.PRESSURE, "")),
    "inH₂O": (Quantity.PRESSURE, "inwc inwg"),
    "mmH₂O": (Quantity.PRESSURE, "mmwc mmwg"),
    "A": (Quantity.UNKNOWN, "amp amps"),
    "°": (Quantity.UNKNOWN, "deg degree degrees"),
}

_AMOUNTS = {"g", "kg", "t", "lb", "lbs", "ton", "tons", "tonne", "tonnes", "千克", "吨"}
_AMOUNTS |= {"mmbtu", "gj", "mj", "mwh", "kwh"}

_LEVEL, _AT = r"(\d{1,2}(?:[.,]\d+)?)", r"(?:@|\b(?:at|ref\.?|corr\w*\.?(?: to)?|bei)(?![a-z]))"
_REFERENCE = re.compile(
    rf"(?:{_AT}\s*)?(?<![\d.]){_LEVEL}\s*(?:vol\.?\s*)?%\s*(?:O2|oxygen|含?氧含?量?)"
    rf"|(?:@\s*(?:O2\s*=?\s*)?|{_AT}\s*O2\s*=?\s*|O2\s*=\s*){_LEVEL}\s*%?(?:\s*O2)?",
    re.IGNORECASE,
)
_WETNESS = (
    (False, re.compile(r"(?<![a-z])(dry|ppmv?d|dscf[mh]?|trocken)(?![a-z])|干基|标干", re.IGNORECASE)),
    (True, re.compile(r"(?<![a-z])(wet|ppmvw|feucht)(?![a-z])|湿基", re.IGNORECASE)),
)
_BASIS_WORDS = re.compile(r"(?<![a-z])(dry|wet|basis|trocken|feucht)(?![a-z])|干基|湿基|标干", re.IGNORECASE)


def _plain(unit: str) -> str:
    return re.sub(r"[\s.^_]", "", unicodedata.normalize("NFKC", unit).casefold())


_BY_SPELLING = {
    spelling: unit for unit, (_, others) in _UNITS.items() for spelling in (_plain(unit), *others.split())
}


def standard_unit(unit: str) -> str | None:
    """The usual form of a known unit: '°F' for 'DEG F'."""
    return _BY_SPELLING.get(_plain(unit))


def quantity_of_unit(unit: str) -> Quantity:
    return _UNITS.get(standard_unit(unit) or "", (Quantity.UNKNOWN, ""))[0]


def is_concentration(unit: str) -> bool:
    """Whether it is an amount in a volume of gas, or for a unit of heat."""
    return basis_of(unit).unit in ("mg/Nm³", "mg/m³", "lb/MMBtu", "ppm")


def is_amount(unit: str) -> bool:
    """Whether it is a mass or an energy, and no rate."""
    return _plain(unit) in _AMOUNTS


def is_emitted_mass(tag: Tag) -> bool:
    """Whether an emission is a mass for each row or hour, and no concentration."""
    amount, _, time = _plain(tag.unit).partition("/")
    is_rate = is_amount(amount) and time in ("s", "min", "h", "hr", "d")
    return tag.quantity.is_emission and (tag.per_row or is_rate)


def same_unit(first: str, second: str) -> bool:
    """Whether two spellings mean one unit. Plants write mg/m³ for mg/Nm³, so these two do."""
    keys = {_plain(standard_unit(unit) or unit).replace("mg/nm3", "mg/m3") for unit in (first, second)}
    return len(keys) == 1


@dataclass(frozen=True)
class Basis:
    """A unit in parts: the bare `unit`, its reference `oxygen`, and whether it is `wet`. None is unsaid."""

    unit: str
    oxygen: float | None = None
    wet: bool | None = None


def basis_of(unit: str, label: str = "") -> Basis:
    """'mg/Nm3 @6% O2', 'ppm dry' or 'ppmvd'. What the unit leaves unsaid, the tag's `label` may say."""
    unit, label = (unicodedata.normalize("NFKC", text) for text in (unit, label))
    level = _REFERENCE.search(unit) or _REFERENCE.search(label)
    wetness = next((wet for text in (unit, label) for wet, word in _WETNESS if word.search(text)), None)
    bare = re.sub(r"\(\s*[,;]?\s*\)", "", _BASIS_WORDS.sub("", _REFERENCE.sub("", unit))).strip(" ,;_-")
    oxygen = float((level[1] or level[2]).replace(",", ".")) if level else None
    return Basis(standard_unit(bare) or bare, oxygen, wetness)


def without_reference(text: str) -> str:
    """'NOx' of 'NOx at 6% O2'."""
    return _REFERENCE.sub(" ", text)


def tag_basis(tag: Tag) -> Basis:
    """What the tag's unit spells out, and its description adds."""
    spelt = basis_of(tag.unit)
    oxygen = spelt.oxygen if tag.reference_oxygen is None else tag.reference_oxygen
    return replace(spelt, oxygen=oxygen, wet=spelt.wet if tag.wet is None else tag.wet)


def in_unit(tag: Tag, unit: str) -> Tag:
    """As the user says in full what a tag is in, such as 'ppm wet'."""
    basis = basis_of(unit)
    oxygen = {"corrected": basis.oxygen is not None, "reference_oxygen": basis.oxygen}
    return tag.stating(Aspect.BASIS, unit=unit, wet=basis.wet, per_row=is_amount(basis.unit), **oxygen)


def ppm_per_unit(unit: str, quantity: Quantity = Quantity.NOX) -> float | None:
    """What turns a concentration in this unit into ppm; None where that is not known."""
    unit = basis_of(unit).unit
    if unit == "ppm":
        return 1.0
    return 1 / MG_PER_PPM[quantity] if same_unit(unit, "mg/Nm³") and quantity in MG_PER_PPM else None


def kelvin_conversion(unit: str) -> tuple[float, float] | None:
    """The (scale, offset) with which a temperature in this unit is `scale × T + offset` kelvin."""
    conversions = {"K": (1.0, 0.0), "°C": (1.0, 273.15), "°F": (5 / 9, 459.67 * 5 / 9)}
    return conversions.get(standard_unit(unit) or "")
