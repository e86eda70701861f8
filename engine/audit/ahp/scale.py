"""Saaty's scale of 1 to 9, in numbers and in words."""

from math import isclose, log

SCALE = (*(1 / step for step in range(9, 1, -1)), *(float(step) for step in range(1, 10)))

STRENGTHS = {
    1: "equally",
    2: "slightly",
    3: "moderately",
    4: "moderately to strongly",
    5: "strongly",
    6: "strongly to very strongly",
    7: "very strongly",
    8: "very strongly to extremely",
    9: "extremely",
}


def nearest_on_scale(value: float) -> float:
    return min(SCALE, key=lambda step: abs(log(step / value)))


def is_equal(value: float) -> bool:
    """Whether the judgment names no winner. Merged judgments can miss 1 by a rounding error."""
    return isclose(value, 1, rel_tol=1e-9)


def ratio_text(value: float) -> str:
    """'3', '1/3', or '2.45' and '1/2.45' between the steps of the scale."""
    larger = f"{max(value, 1 / value):.2f}".rstrip("0").rstrip(".")
    return larger if value >= 1 or larger == "1" else f"1/{larger}"


def in_words(a: str, b: str, value: float) -> str:
    """The judgment that `a` is `value` times as important as `b`, with the winner first."""
    if is_equal(value):
        return f"'{a}' and '{b}' matter equally"
    if value < 1:
        a, b, value = b, a, 1 / value
    times = f"{ratio_text(value)} times"
    if isclose(value, round(value)) and round(value) in STRENGTHS:
        return f"'{a}' matters {STRENGTHS[round(value)]} more than '{b}' ({times})"
    return f"'{a}' matters {times} as much as '{b}'"
