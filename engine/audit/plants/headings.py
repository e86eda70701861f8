"""What the headings of a table of plants name: an indicator, a plant, a year or a unit."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum
from functools import cache

from engine.audit.index import IndexSystem, Indicator
from engine.audit.plants.entries import is_part_of_year
from engine.audit.tables import unit_key, unstarred
from engine.importing.cell_text import SUMMARY
from engine.importing.dataset import name_key

YEAR_IN_TEXT = re.compile(
    r"(?:FY ?)?(?<![\d.])((?:19|20)\d\d)(?!\d)(?:[/-]\d\d(?:\d\d)?(?![\d-]))?(?:年度?)?"
)
_UNIT_AFTER_NAME = re.compile(r"\((.*)\)|[,/](.+)")
_NUMBERING = re.compile(r"^(\(\d+\)|[A-Z]?\d+(\.\d+)*[.、)]?\s|\d+[.、])\s*")
_CODED = re.compile(r"([A-Z]\d+)[.:、\s-]*(\D.*)|(.*?\D)\s*[(（]?(?<![A-Za-z])([A-Z]\d+)[)）]?")
_VALUE = re.compile(
    r"(actual|measured|present|current|plant|reported)?(values?|actual|result|data|amount|quantity"
    r"|reading|figure)|(企业|本厂)?(现状"
    r"|实际|实测|完成|统计|指标|数)值|(企业)?现状|数据"
)
ASIDE = re.compile(
    r"no\.?|#|id|s/?n|序号|编号|code|代码|notes?|remarks?|comments?|备注|说明|(score|rank|level|grade)s?"
    r"|得分|排名|等级|评价结果|(\d{4})?(target|benchmark|change)s?(\d{4}|\(.*\))?|.*(目标|基准|限值|同比).*"
)
WHOLE_PLANT = re.compile(r"全厂|whole(plant)?|all(units)?|(plant)?total|合计")
_UNIT_NAME = re.compile(r"(unit|block|u|#)#?\d+\w?|#?\d+[#号]?机组?|\d+#")


class Heading(Enum):
    """What a table may hold beside indicators: the heading that Fluewise writes, and all that it reads."""

    PLANT = (
        "Plant",
        r"((power)?(plant|station)|facility|company|enterprise|site)_?(name)?|name|(电厂|企业|公司"
        r"|工厂)(名称)?|厂名|单位名称|名称",
    )
    YEAR = "Year", r"(reporting|fiscal|financial|audit)?(year|period)|fy|date|年份|年度|年|时间"
    UNIT = "Unit", r"(generating)?unit_?(name|no\.?|id)?|机组(名称|编号|号)?"
    CLASS = "Class", r"(unit)?class(ofunit)?|unittype|机组(类型|类别|等级)"
    OUTPUT = "Output", r"(annual|net|gross)?(output|generation)|年?(发|供)电量|产量"
    EXPERT = "Expert", r"expert|专家"
    SOURCE = "Source", r"source|(数据)?来源"
    OVERALL_MARK = "Overall mark", r"overallmark"

    @property
    def label(self) -> str:
        return self.value[0]


def heading_of(text: str) -> Heading | None:
    key = re.sub(r"\(.*\)$", "", name_key(text))
    return next((heading for heading in Heading if re.fullmatch(heading.value[1], key)), None)


class IndicatorNames:
    """Recognises the indicators of an index system in headings."""

    def __init__(self, index: IndexSystem) -> None:
        by_name = {name_key(item.name): item for item in index.indicators}
        self._by_name = dict(sorted(by_name.items(), key=lambda pair: -len(pair[0])))
        self._short = _short_names(index.indicators)
        self.named = cache(self._named)

    def _named(self, text: str) -> tuple[Indicator, str] | None:
        """The indicator and the unit in 'NOx', '*NOx', '3. NOx (g/kWh)', 'NOx, g/kWh' or 'NOx g/kWh'."""
        for key in dict.fromkeys(
            map(name_key, (text, re.sub("[*＊★]", "", _NUMBERING.sub("", unstarred(text)))))
        ):
            for name, item in self._by_name.items():
                if not key.startswith(name):
                    continue
                if unit_key(key[len(name) :]) in ("", unit_key(item.unit)):
                    return item, ""
                if unit := _UNIT_AFTER_NAME.fullmatch(key[len(name) :]):
                    typed = re.search(r"[(\[（]([^()]*)[)\]）]$", text)
                    return item, typed[1] if typed else unit[1] or unit[2] or ""
        return (self._short[name_key(text)], "") if name_key(text) in self._short else None

    def dated(self, text: str) -> tuple[Indicator, str] | None:
        """The same where a year may stand in the heading, as in 'NOx 2024'."""
        return self.named(text) or self.named(without_year(text))

    def year_in(self, text: str) -> str:
        """The year that a heading adds to an indicator's name, or nothing."""
        year, found = YEAR_IN_TEXT.search(text), self.named(without_year(text))
        return year[1] if year and found and year[1] not in found[0].name + found[0].unit else ""


def _short_names(indicators: Sequence[Indicator]) -> dict[str, Indicator]:
    """'NOx (g/kWh)' answers to 'NOx', and in an index that is coded throughout, 'C1 NOx' to either part."""
    coded = [_CODED.fullmatch(item.name) for item in indicators]
    pairs = [
        (name_key(part), item)
        for item, parts in zip(indicators, coded, strict=True)
        for part in (parts.groups() if parts and all(coded) else [re.sub("[(（].*[)）]$", "", item.name)])
        if part
    ]
    counts = Counter(key for key, _ in pairs)
    return {key: item for key, item in pairs if counts[key] == 1}


def without_year(text: str) -> str:
    return re.sub(r"\(\s*\)|（）", "", YEAR_IN_TEXT.sub("", text)).strip(" ,-_")


def is_period(text: str) -> bool:
    return bool(YEAR_IN_TEXT.fullmatch(text)) or is_part_of_year(text)


def is_total(text: str) -> bool:
    """'Grand total' and 'Average of all' are no plants, but 'Mean Creek' is."""
    return bool(SUMMARY.fullmatch(text) and (" of " in text or SUMMARY.fullmatch(text.split()[-1])))


def heading_texts(heads: list[str], of_units: bool) -> dict[Heading, str]:
    """Whose column it is, from headings such as '2024', 'North', 'North 2024', 'Unit 1' and 'Value'."""
    texts = {}
    for head in filter(None, heads):
        if is_part_of_year(head) or re.fullmatch(r"\d{4}-\d\d-\d\d.*", head):
            texts[Heading.YEAR] = head
            continue
        if year := YEAR_IN_TEXT.search(head):
            texts[Heading.YEAR], head = year[1], without_year(head)
        if head and not (_VALUE.fullmatch(name_key(head)) or WHOLE_PLANT.fullmatch(name_key(head))):
            is_unit = _UNIT_NAME.fullmatch(name_key(head)) and (of_units or Heading.PLANT in texts)
            texts[Heading.UNIT if is_unit else Heading.PLANT] = head
    return texts
