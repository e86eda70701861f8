"""An explanation as a printed page."""

from itertools import takewhile

import openpyxl
import pytest

from engine import api
from tests.engine.emissions.test_causes import project_of, spoilt, written


def _is_bar(row):
    return row[0] != "When"


def saved(project, path, *period, **options):
    result = api.explain(project, "NOx", *period, out=path, **options)
    page, data = openpyxl.load_workbook(path).worksheets
    assert (page.page_setup.fitToWidth, page.page_setup.fitToHeight, len(page._charts)) == (
        1,
        1,
        1 + bool(period),
    )
    assert page["A2"].value == result["headline"]
    return result, [cell.value for cell in page["A"]], list(takewhile(_is_bar, list(data.values)[1:]))


@pytest.mark.parametrize("change", [100, -100])
def test_the_waterfall_ends_at_the_difference_and_the_log_follows(tmp_path, change):
    project = written(project_of(spoilt((30, 4, change))), 30, 4, cause="=Duct B")
    result, texts, bars = saved(project, tmp_path / "a.xlsx", "2025-01-31 06:00", "2025-01-31 10:00")
    lengths = [above + below for _, _, above, below in bars]
    assert lengths == pytest.approx([result["difference"]] * 2)
    assert "=Duct B" in texts


def test_a_named_period_is_charted_against_the_other_times(tmp_path):
    project = project_of(spoilt((12, 24, 60), (60, 24, 60)))
    project = written(written(project, 12, 24, name="Coal B"), 60, 24, name="coal b")
    result, _, bars = saved(project, tmp_path / "a.xlsx", by="Coal B")
    assert [(name, effect) for name, effect, *_ in bars] == [
        (group["name"], pytest.approx(group["effect"])) for group in result["groups"]
    ]
    assert bars[0][1] - bars[1][1] == pytest.approx(60, abs=15)
