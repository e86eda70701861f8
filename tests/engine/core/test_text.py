import pytest

from engine.core.text import counted, figure, listed


@pytest.mark.parametrize(
    ("value", "text"),
    [(1234.56, "1,235"), (12.3456, "12.35"), (0.00123456, "0.001235"), (-0.0, "0"), (float("nan"), "")],
)
def test_figures_have_four_significant_digits(value, text):
    assert figure(value) == text


def test_lists_and_counts_read_as_prose():
    assert [listed("a"), listed("abc"), listed("abcdef", most=3)] == ["a", "a, b and c", "a, b and 4 more"]
    assert [counted(1, "row"), counted(43200, "row")] == ["1 row", "43,200 rows"]
