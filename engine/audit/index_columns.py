"""The headings of an index system's table, as standards and auditors write them."""

import re
from dataclasses import dataclass

from engine.audit.index import LEVEL_NAMES
from engine.core.errors import InputError
from engine.importing.dataset import name_key
from engine.importing.small_tables import Table

LEVEL_COLUMNS = tuple(f"Level {name}" for name in LEVEL_NAMES)

_HEADER_WITHIN = 50
# These give way to a later heading for the same field, as 'Type' does to 'Direction'.
_VAGUE = {"index", "type", "类型", "指标类型", "指标性质"}
_WEIGHT = r"(weights?|weighting|points|权重值?|权数|分权重?值?|分值)"
_CRITERION = (
    r"(criteri(on|a)|category|dimension|(firstlevel|primary|level1)(indicators?|index)"
    r"|一级(评价)?指标项?|准则层?|类别)"
)
_SUBCRITERION = (
    r"(sub(criteri(on|a)|category)|(secondlevel|secondary|level2)(indicators?|index)"
    r"|二级(评价)?指标项?|子准则层?)"
)
_INDICATOR = (
    r"((thirdlevel|tertiary|level3)?(indicators?|index)(name)?|三级(评价)?指标项?|(评价"
    r"|考核)?指标(名称|项|层)?)"
)
# Each field's heading as Fluewise writes it, and the pattern of all that it reads.
_FIELDS = {
    "criterion": ("Criterion", _CRITERION),
    "subcriterion": ("Sub-criterion", _SUBCRITERION),
    "indicator": ("Indicator", _INDICATOR),
    "class": ("Class of unit", r"(unit)?class(ofunit)?|unittype|机组(类型|类别|等级)"),
    "unit": ("Unit", r"units?|uom|(计量|指标)?单位"),
    "kind": ("Kind", r"kind|direction|type|polarity|impact|(指标)?(方向|类型|属性|性质)"),
    "criterion_weight": ("Criterion weight", _CRITERION + _WEIGHT),
    "subcriterion_weight": ("Sub-criterion weight", _SUBCRITERION + _WEIGHT),
    "local_weight": ("Weight in criterion", r"weightincriterion|localweight"),
    "worst": ("Worst", r"(reference)?worst(value|reference)?"),
    "best": ("Best", r"(reference)?best(value|reference)?"),
    **{
        column: (
            column,
            rf"(benchmark)?(level|grade|class)({own})(benchmark|value)?|({own})级(基准值?|指标值|标准)?"
            rf"|{own.split('|')[0]}",
        )
        for column, own in zip(LEVEL_COLUMNS, ("i|1|一", "ii|2|二", "iii|3|三"), strict=True)
    },
    "limit": ("Legal limit", r"(legal)?limit|(排放)?限值"),
    "restrictive": ("Restrictive", r"restrictive|starred|mandatory|(是否)?限定性(指标)?"),
    "optional": ("May not apply", r"maynotapply|optional|可不适用"),
    "definition": ("Definition", r"definition|description|定义|指标(说明|解释)"),
}
HEADERS = tuple(heading for heading, _ in _FIELDS.values())
_PATTERNS = {field: re.compile(pattern) for field, (_, pattern) in _FIELDS.items()} | {
    "weight": re.compile(f"({_INDICATOR}|global)?{_WEIGHT}"),
    "name": re.compile("name|名称|项目"),
}


def field_of(heading: str) -> str | None:
    """Underscores, hyphens, and a unit such as '(%)' do not count."""
    key = re.sub(r"[_\-]|\(.*\)", "", name_key(heading))
    return next((field for field, pattern in _PATTERNS.items() if pattern.fullmatch(key)), None)


@dataclass(frozen=True)
class IndexColumns:
    top: int
    first_row: int
    fields: dict[str, int]
    qualifiers: tuple[int, ...]
    """The columns under the indicator's heading but beside its name, which hold classes of unit."""
    width: int


def find_index_columns(sheet: Table) -> IndexColumns:
    """The header is the row that names most fields. A second row may name the levels under 'Benchmarks'."""
    named = [[field_of(text) for text in row] for row in sheet.rows[:_HEADER_WITHIN]]
    top = max(range(len(named)), key=lambda at: len(set(named[at]) - {None, *LEVEL_COLUMNS}))
    found, below = named[top], named[top + 1] if top + 1 < len(named) else []
    two_rows = not set(LEVEL_COLUMNS) <= set(found) and set(LEVEL_COLUMNS) <= set(below)
    if two_rows:
        found = [lower or upper for upper, lower in zip(found, below, strict=True)]
    texts = [
        sheet.rows[top + 1][at] if two_rows and below[at] else text for at, text in enumerate(sheet.rows[top])
    ]
    fields = _assigned(found, texts, sheet.source)
    if "indicator" not in fields and "subcriterion" in fields:
        # With two levels, the second is that of the indicators.
        fields["indicator"] = fields.pop("subcriterion")
        if "subcriterion_weight" in fields:
            fields["weight"] = fields.pop("subcriterion_weight")
    if "indicator" not in fields and (stand_in := fields.keys() & {"name", "criterion"}):
        fields["indicator"] = fields.pop(max(stand_in))
    if "local_weight" in fields:
        fields["weight"] = fields["local_weight"]
    headings = [sheet.spanned(top, column) for column in range(len(found))]
    width = 1 + max([*fields.values(), *(at for at, text in enumerate(headings) if text)], default=0)
    qualifiers, name = [], fields.get("indicator", width)
    for column in range(name + 1, width):
        if headings[column] not in ("", headings[name]) or column in fields.values():
            break
        qualifiers.append(column)
    return IndexColumns(top, top + 1 + two_rows, fields, tuple(qualifiers), width)


def _assigned(found: list[str | None], texts: list[str], source: str) -> dict[str, int]:
    """The column of each field, given the field that each heading names."""
    fields: dict[str, int] = {}
    for column, field in enumerate(found):
        # A bare 'Weight' after the criterion, and before the indicator, is the criterion's.
        owner = next(
            (own for own in reversed(found[:column]) if own in ("criterion", "subcriterion", "indicator")), ""
        )
        if field == "weight" and "weight" in found[column + 1 :] and owner in ("criterion", "subcriterion"):
            field = f"{owner}_weight"
        if field in fields and field not in ("indicator", "subcriterion", "name"):
            if name_key(texts[column]) == name_key(texts[fields[field]]):
                raise InputError(f"{source} has two columns called '{texts[column]}'. Keep one.")
            if field == "criterion":
                field = "class" if "indicator" in fields or "subcriterion" in fields else "subcriterion"
        if field and (field not in fields or name_key(texts[fields[field]]) in _VAGUE):
            fields[field] = column
    return fields
