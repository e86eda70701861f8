"""Which column of a user's table holds what."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from engine.audit.index import IndexSystem, Indicator
from engine.core.errors import InputError
from engine.core.text import quoted
from engine.data.dataset import name_key
from engine.data.reading.table import Table

PLANT = ("Plant", "plant name", "power plant", "station", "facility", "name", "电厂", "电厂名称")
YEAR = ("Year", "年份", "年度", "年")
EXPERT = ("Expert", "专家")
SOURCE = ("Source", "来源")
OVERALL_MARK = ("Overall mark",)

_UNIT_AFTER_NAME = re.compile(r"\((.*)\)|[,/](.+)")


@dataclass(frozen=True)
class Columns:
    plant: int
    year: int
    indicators: dict[int, Indicator]
    expert: int | None
    source: int | None
    overall_mark: int | None
    unknown: tuple[str, ...]
    """The headings that name nothing in the audit."""


def find_columns(table: Table, index: IndexSystem) -> Columns:
    plant, year = table.column(*PLANT), table.column(*YEAR)
    if plant is None or year is None:
        raise InputError(
            f"There is no '{'plant' if plant is None else 'year'}' column in {table.source}. The table needs "
            "the columns 'plant' and 'year', and one for each indicator."
        )
    by_name = {name_key(indicator.name): indicator for indicator in index.indicators}
    indicators: dict[int, Indicator] = {}
    for column, heading in enumerate(table.header):
        if column not in (plant, year) and (found := _indicator(heading, by_name)):
            indicator, unit = found
            if indicator in indicators.values():
                raise InputError(f"'{indicator.name}' has two columns in {table.source}. Delete one.")
            _check_unit(table, indicator, unit or table.units[column].strip("()[]-"))
            indicators[column] = indicator
    others = [table.column(*names) for names in (EXPERT, SOURCE, OVERALL_MARK)]
    expert, source, overall_mark = (None if column in indicators else column for column in others)
    used = {plant, year, *others, *indicators}
    unknown = tuple(heading for column, heading in enumerate(table.header) if heading and column not in used)
    return Columns(plant, year, indicators, expert, source, overall_mark, unknown)


def _indicator(heading: str, by_name: dict[str, Indicator]) -> tuple[Indicator, str] | None:
    """The indicator and the unit in 'NOx', 'NOx (g/kWh)', 'NOx, g/kWh' or 'NOx g/kWh'."""
    key = name_key(heading)
    for name in sorted(by_name, key=len, reverse=True):
        if key in (name, name + name_key(by_name[name].unit)):
            return by_name[name], ""
        if key.startswith(name) and (unit := _UNIT_AFTER_NAME.fullmatch(key[len(name) :])):
            typed = re.search(r"[(\[（]([^()]*)[)\]）]$", heading)
            return by_name[name], typed[1] if typed else unit[1] or unit[2] or ""
    return None


def _check_unit(table: Table, indicator: Indicator, unit: str) -> None:
    if unit and indicator.unit and name_key(unit) != name_key(indicator.unit):
        raise InputError(
            f"'{indicator.name}' is in {unit} in {table.source}, but in {indicator.unit} in the audit. "
            "Convert the values, or correct the unit."
        )


def absent_text(absent: list[str], unknown: tuple[str, ...], source: str) -> str:
    """Names the indicators that have no column, and a heading that may be a misspelling of one."""
    guesses = ((name, get_close_matches(name, unknown, n=1)) for name in absent)
    hint = next((f" Is '{close[0]}' meant to be '{name}'?" for name, close in guesses if close), "")
    return f"There is no column for {quoted(absent)} in {source}.{hint}"


def is_header(cells: Iterable[str]) -> bool:
    """Whether a row of cells heads a plant column and a year column."""
    keys = set(map(name_key, cells))
    return all(keys & set(map(name_key, names)) for names in (PLANT, YEAR))
