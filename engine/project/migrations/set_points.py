"""How formats 1 and 2 knew a set-point. Their models' cleaning and their fingerprints rest on it."""

import re

from engine.plant.proposal.names import words

_SET_POINT = r"\b(sp|set ?point|limit|demand|dmd|agc|target|predicted)\b|设定|给定|定值|限值|指令"


def is_set_point(name: str, description: str = "") -> bool:
    return bool(re.search(_SET_POINT, words(f"{name} {description}")))
