"""What a tag measures, in which unit and where, guessed from its English or Chinese words."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache

import numpy as np

from engine.core.arrays import FloatArray, sampled
from engine.core.constants import TRAINING_SHARE
from engine.importing.dataset import Column
from engine.plant.measures import basis_of, quantity_of_unit, standard_unit
from engine.plant.tag import Aspect, Location, Place, Quantity, Signal, Tag

# KKS codes end in CT, CP or CF and a number for these three; HSJ and HSK are the reagent's systems.
_TEMPERATURE = r"\b(temp\w*|tmp)\b|\d ct \d{3}|(?<!减)温(?!水)"
_PRESSURE = (
    r"\b(press\w*|prs|pres|dp|draft|draught|vacuum|baro\w*)\b|\d cp \d{3}|压力|差压|压差|[气风负汽]压|真空"
)
_FLOW = r"\b(flow\w*|flw|rate|feed)\b|量"
_AMBIENT = r"\b(ambient|amb|atmospher\w*|atm|outdoor|outside|baro\w*|weather)\b|环境|大气|室外"
_REAGENT = r"ammonia|\burea|\b(nh3|reagent|aig|sncr flow|hs[jk] \d+ cf)\b|氨|尿素|还原剂"
_OPENING = r"\b(dampers?|dmpr?|vanes?|registers?)\b|挡板|风门"
_SET_POINT = r"\b(sp|set ?point|limit|demand|dmd|agc|target|predicted)\b|设定|给定|定值|限值|指令"
_BESIDE_THE_FLOW = (
    rf"{_TEMPERATURE}|{_PRESSURE}|{_OPENING}|{_SET_POINT}"
    r"|\b(level|lvl|valves?|vlv|position|speed|current|frequency|conc\w*|density|ratio|dilution|air|steam)\b"
    r"|液位|料位|阀|开度|转速|电流|频率|浓度|密度|比|稀释|风|蒸汽"
)
_STORE = r"\b(tanks?|storage|silo|pumps?)\b|罐|泵"
_OVERFIRE = r"\b((s|cc|b)?ofa|over ?fire)\b|燃[尽烬]风|火上风"
_MILL = r"\b(mills?|pulveri[sz]ers?|pulv|feeders?)\b|磨|给煤机"
_AIR = r"\b(air|pa|sa)\b|风"
_NOX = (
    r"\b(nox|no2|no x|nitrogen oxides?|oxides of nitrogen|nitric oxide|stickoxide?)\b"
    r"|^(stack )?no( ppm| 浓度)?$|氮氧化物|[一二]氧化氮"
)
# 'No2 mill' and 'NOx water injection' are causes, and 'FIC101.CO' is a controller's output.
_MACHINE = r"(mill|feeder|fan|pump)"
_EQUIPMENT = rf"\b(no2 (\w+ )?{_MACHINE}|{_MACHINE} no2|nox (ports?|water|steam|air)|[fhlpt]ic \d+ co)\b"
# 'SOFA NOx bias' is a setting that is named for its purpose.
_ADJUSTMENT = rf"\b(bias|trim)\b(?! (adj|corr))|偏置|{_OVERFIRE}"
_OTHER_POWER = r"\b(fan|pump|motor|aux\w*|reactive|factor|rate|ramp)\b|风机|泵|电机功率$|无功|厂用|速率"


def _all(*patterns: str) -> str:
    return "".join(f"(?=.*(?:{pattern}))" for pattern in patterns)


def _without(pattern: str) -> str:
    return f"(?!.*(?:{pattern}))"


_NOT_A_READING = _without(f"{_TEMPERATURE}|{_PRESSURE}|{_OPENING}")
_EMISSION = _NOT_A_READING + _without(f"{_EQUIPMENT}|{_ADJUSTMENT}")

# The first pattern that fits decides, so the particular stand before the general.
_PATTERNS = (
    (
        Quantity.COUNTER,
        r"^(time|date|date ?time|time ?stamp|clock|index|idx|id|row|rows|sample|record|counter"
        r"|year|month|day|hour|minute|second|unnamed \d+)"
        r"( (no|number|num|id|index|ms|s|min|h|utc))?$"
        r"|(采样|记录)?(时间|日期|序号|编号|行号|时间戳)( s)?$"
        r"|.*(\b(counter|totali[sz]er|elapsed|(running|operating) hours)\b|累[计积])",
    ),
    (Quantity.OTHER_EMISSION, _all(_REAGENT, r"\b(slip|ppm)\b|逃逸")),
    (Quantity.OTHER_EMISSION, _without(_FLOW) + _all(_REAGENT, r"\b(stack|chimney|cems)\b|烟囱|净烟气")),
    (Quantity.REAGENT_SYSTEM, _all(_REAGENT, _BESIDE_THE_FLOW)),
    (Quantity.REAGENT_SYSTEM, _without(_FLOW) + _all(_REAGENT, _STORE)),
    (Quantity.REAGENT_FLOW, _all(_REAGENT)),
    (Quantity.NOX, _EMISSION + _without(r"\b(low nox|burners?|o2 at)\b") + _all(_NOX)),
    (Quantity.CO, _EMISSION + _all(r"\b(stack)?co(ppm)?\b(?! ?fir)|carbon monoxide|一氧化碳")),
    (
        Quantity.OTHER_EMISSION,
        _EMISSION
        + _all(
            r"\b(so2|so3|sox|co2|n2o|hcl|thc|uhc|voc|pm|pm10|dust|opacity|particulates?|mercury)\b"
            r"|(sul(f|ph)ur|carbon) dioxide|二氧化[硫碳]|[烟粉]尘|颗粒物|浊度|脱硝效率"
            r"|\b(scr|denox) efficiency"
        ),
    ),
    (
        Quantity.OXYGEN,
        _NOT_A_READING + _without(r"dissolved|溶") + _all(r"\b(o2|oxygen)\b|氧量|含氧|氧含量|氧浓度|氧气"),
    ),
    (Quantity.HUMIDITY, _all(r"\bhumid\w*|^rh$|湿度")),
    (Quantity.AMBIENT_TEMPERATURE, _all(_AMBIENT, _TEMPERATURE) + r"|^气温$"),
    (Quantity.AMBIENT_PRESSURE, _all(_AMBIENT, _PRESSURE)),
    (Quantity.TEMPERATURE, _all(_TEMPERATURE + r"|^(egt|fegt)$")),
    (Quantity.PRESSURE, _all(_PRESSURE)),
    (Quantity.TILT, _all(r"\btilts?\b|摆角|倾角")),
    (Quantity.OVERFIRE_AIR, _all(_OVERFIRE)),
    (Quantity.DAMPER, _all(_OPENING)),
    (Quantity.AIR_FLOW, _all(_AIR, _FLOW) + r"|.*\b(airflow|(total|primary|secondary|combustion) air)$"),
    (
        Quantity.MILL,
        _without(
            r"\b(num|number|count|in service|classifier|vibration|bias|air|total)\b|总|台数|分离器|振动|风"
        )
        + _all(_MILL),
    ),
    (
        Quantity.COAL_FLOW,
        _without(r"\b(gas|oil)\b")
        + _all(r"\b(coal|fuel)\b", _FLOW + r"|\btotal\b")
        + r"|^(coal|fuel)$|.*(煤量|煤流量|燃料量)",
    ),
    (
        Quantity.LOAD,
        _without(_OTHER_POWER)
        + _all(
            r"\b(load|mw|mwe|megawatts?|(gross|net|active|generator|unit) (power|output))\b"
            r"|^power$|负荷|有功|功率"
        ),
    ),
    (Quantity.FLOW, _all(r"\b(flow\w*|flw)\b|\d cf \d{3}|流量|水量|汽量|蒸发量")),
)
_FINER = {
    Quantity.TEMPERATURE: {Quantity.AMBIENT_TEMPERATURE, Quantity.REAGENT_SYSTEM},
    Quantity.PRESSURE: {Quantity.AMBIENT_PRESSURE, Quantity.REAGENT_SYSTEM},
    Quantity.FLOW: {Quantity.COAL_FLOW, Quantity.MILL, Quantity.AIR_FLOW, Quantity.OVERFIRE_AIR}
    | {Quantity.REAGENT_FLOW, Quantity.REAGENT_SYSTEM, Quantity.NOX, Quantity.CO, Quantity.OTHER_EMISSION},
}
_FLUE_GAS = r"\b(flue|stack|chimney|exhaust|cems)\b|烟气|烟囱"
_STEAM = r"\b(steam|re ?heat\w*|superheat\w*|rh|sh|hrh|ms)\b|汽温|蒸汽|再热"
_SOLUTION = r"urea|water|solution|aqueous|尿素|氨水|溶液"
_FINER_WORDS = (
    (Quantity.FLOW, Quantity.FLUE_GAS_FLOW, _FLUE_GAS),
    (Quantity.UNKNOWN, Quantity.FLUE_GAS_FLOW, "^" + _all(_FLUE_GAS, _FLOW)),
    (Quantity.TEMPERATURE, Quantity.STEAM_TEMPERATURE, _STEAM),
    (Quantity.OTHER_EMISSION, Quantity.SO2, r"\bso2\b|sul(f|ph)ur dioxide|二氧化硫"),
    (Quantity.OTHER_EMISSION, Quantity.SLIP, r"\bnh3\b|ammonia|氨"),
    (Quantity.OTHER_EMISSION, Quantity.HCL, r"\bhcl\b"),
)
_CONCENTRATIONS = ("mg/Nm³", "mg/m³", "lb/MMBtu", "ppm")
_TREATMENT = r"\b(scr|sncr|denox|catalyst|reactor)\b|脱硝|反应器"
_INLET = r"\b(inlet|before|upstream)\b|\b(scr|sncr|denox) in\b(?! (mg|ppm|lb))|\bnox in$|[入进]口|脱硝前"
_OUTLET = r"\b(outlet|out|exit|after|downstream)\b|出口|脱硝后"
# The first that fits decides: a scrubber's inlet lies after the SCR, and the furnace's outlet before it.
_PLACES = (
    (
        Location.STACK,
        r"\b(stack|chimney|fgd|scrubber|absorber|esp|precipitator|id fan|air (pre ?)?heater|aph)\b"
        r"|烟囱|净烟气|总排|脱硫|除尘|引风机|空预器",
    ),
    (Location.BEFORE_SCR, rf"{_INLET}|\b(furnace|economi[sz]er|econ)\b|炉膛|省煤器"),
    (Location.STACK, "^" + _without(r"\bboiler\b|锅炉") + _all(_OUTLET)),
    (Location.STACK, "^" + _all(_TREATMENT, _OUTLET)),
)
# In percent, with room for a sensor's offset.
_PHYSICAL_RANGES = {Quantity.OXYGEN: (-1.0, 25.0), Quantity.HUMIDITY: (-5.0, 110.0)}
_IN_RANGE_SHARE = 0.9  # Values that lie outside more often are in another unit, or scaled.
_COUNTER_ROWS = 20_000  # The first rows show a counter as well as all would.
_CLOCK_STEPS, _CLOCK_SHARE = 10, 0.95  # A clock or a row number nearly always climbs by the same amount.
_TOTAL_STEPS, _TOTAL_RISES, _RESET_SHARE = 200, 50, 0.002  # A totaliser falls only when it is reset.


@lru_cache(maxsize=4096)  # Every edit and every fingerprint asks again about every tag.
def words(text: str) -> str:
    """'SCRInletNOx_A.PV' as 'scr inlet nox a pv', so that patterns can rely on word borders."""
    text = unicodedata.normalize("NFKC", text[:200])
    text = re.sub(r"(?i:(?<![a-z])de-?nox)|De-?NO[xX]", " denox ", text)
    text = re.sub(r"(?i:(?<![a-z])nox|nh3)|NO[xX]|(?<=[a-z])Nox", r" \g<0> ", text)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text).casefold()
    text = re.sub(r"(stack|econ|avg|inlet|outlet|cems|flue|excess)(?=[sc]?o2)", r"\1 ", text)
    parts = re.findall(r"(?:n2o|nh3|[ncs]?o2|so3|pm10)(?!\d)|[a-z]+|\d+|[^\W\da-z_]+", text)
    return " ".join(parts)


def guess_unit(name: str, description: str = "") -> str:
    """A known unit at the end of the name or description: 'NOx (ppm)', 'Load_MW', 'O2 %'."""
    for text in (name, description):
        text = unicodedata.normalize("NFKC", text).strip()
        bracketed = re.search(r"[(\[]([^()\[\]]{2,16}|[%°K])[)\]]$", text)
        last = re.search(r"(?:[\s_,-]([^\s_,]{2,16})|(%))$", text)
        spelling = bracketed[1] if bracketed else (last[1] or last[2]) if last else ""
        # 'PA' is primary air far more often than pascals.
        if (unit := standard_unit(spelling)) and spelling != "PA":
            return unit
    return ""


def guess_quantity(name: str, description: str = "", unit: str = "") -> Quantity:
    """The description counts before the name, and a unit overrules words that do not fit it."""
    by_unit, texts = quantity_of_unit(unit), [words(description), words(name)]
    named = (quantity for text in texts for quantity, pattern in _PATTERNS if re.match(pattern, text))
    for quantity in named:
        if quantity is Quantity.REAGENT_FLOW and standard_unit(unit) in _CONCENTRATIONS:
            return Quantity.OTHER_EMISSION
        if quantity is Quantity.REAGENT_FLOW and by_unit in (Quantity.TEMPERATURE, Quantity.PRESSURE):
            return Quantity.REAGENT_SYSTEM
        if by_unit in (Quantity.UNKNOWN, quantity) or quantity in _FINER.get(by_unit, ()):
            return quantity
    if standard_unit(unit) in _CONCENTRATIONS:
        return Quantity.OTHER_EMISSION
    other_power = by_unit is Quantity.LOAD and re.search(_OTHER_POWER, " ".join(texts))
    return Quantity.UNKNOWN if other_power else by_unit


def guess_location(label: str) -> Location | None:
    """Where the words plainly place a NOx measurement. 'Boiler 1 NOx' names the unit, and no place."""
    return next((location for location, pattern in _PLACES if re.search(pattern, words(label))), None)


def names_treatment(label: str) -> bool:
    """Whether a NOx tag's words show that the unit has an SCR or SNCR."""
    return bool(re.search(f"{_TREATMENT}|{_INLET}", words(label)))


def is_set_point(name: str, description: str = "") -> bool:
    return bool(re.search(_SET_POINT, words(f"{name} {description}")))


def described(tag: Tag) -> Tag:
    """With its place, signal and basis, and a finer quantity, as its words give them."""
    text, basis = words(tag.label), basis_of("", tag.label)
    finer = (
        fine for coarse, fine, pattern in _FINER_WORDS if tag.quantity is coarse and re.search(pattern, text)
    )
    location = guess_location(tag.label)
    before = Place.SCR_INLET if names_treatment(tag.label) else Place.FURNACE
    place = {Location.STACK: Place.STACK, Location.BEFORE_SCR: before, None: None}[location]
    return replace(
        tag,
        unit=tag.unit or _unit_in_brackets(tag.name),
        quantity=next(finer, tag.quantity),
        place=tag.place if Aspect.PLACE in tag.stated else place,
        signal=Signal.SET_POINT if is_set_point(tag.name, tag.description) else Signal.READING,
        wet=basis.wet,
        corrected=basis.oxygen is not None,
        reference_oxygen=basis.oxygen,
        diluted=tag.quantity is Quantity.REAGENT_FLOW and bool(re.search(_SOLUTION, text)),
    )


def _unit_in_brackets(name: str) -> str:
    named = re.search(r"[(\[]([^()\[\]]+)[)\]]$", name)
    unit = basis_of(named[1]).unit if named else ""
    return unit if "/" in unit or unit == "ppm" else ""


def guess_tag(column: Column) -> Tag:
    """The tag with what its words and its earlier values tell. It has no role yet."""
    unit = column.unit or guess_unit(column.name, column.description)
    quantity = guess_quantity(column.name, column.description, unit)
    early = column.values[: max(int(TRAINING_SHARE * len(column.values)), 3)]
    sample = sampled(early)
    sample = sample[np.isfinite(sample)]
    # A column called 'No' is more often a row number than nitric oxide.
    if (quantity is Quantity.UNKNOWN or words(column.name) == "no") and _counts(early[:_COUNTER_ROWS]):
        quantity = Quantity.COUNTER
    tag = described(Tag(column.name, unit, column.description, quantity))
    if quantity in _PHYSICAL_RANGES and len(sample):
        low, high = _PHYSICAL_RANGES[quantity]
        if np.mean((sample >= max(low, 0)) & (sample <= high)) > _IN_RANGE_SHARE:
            return replace(tag, valid_low=low, valid_high=high)
    return tag


def _counts(values: FloatArray) -> bool:
    """Whether the values climb as a row number, a clock or a totaliser does."""
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < _CLOCK_STEPS:
        return False
    even = np.mean(np.isclose(steps, np.median(steps), rtol=0.01) & (steps > 0)) > _CLOCK_SHARE
    rises, falls = np.sum(steps > 0), np.sum(steps < 0)
    return bool(
        even or (rises >= _TOTAL_RISES and len(steps) >= _TOTAL_STEPS and falls < _RESET_SHARE * rises)
    )
