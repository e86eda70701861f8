"""Charts as Protected View and previews see them: from their own XML, without the cells."""

from zipfile import ZipFile

import pytest
from openpyxl import load_workbook
from openpyxl.chart.chartspace import ChartSpace
from openpyxl.utils.cell import range_to_tuple
from openpyxl.xml.functions import fromstring

from engine import api
from engine.core.files import EXAMPLE


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    api.report(EXAMPLE, path := tmp_path_factory.mktemp("charts") / "report.xlsx")
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.startswith("xl/charts/chart")]
        charts = [ChartSpace.from_tree(fromstring(archive.read(name))).chart for name in names]
    assert len(charts) > 20
    return load_workbook(path), charts


def series_of(chart):
    return [series for kind in chart.plotArea._charts for series in kind.ser]


def test_every_chart_stores_the_values_of_its_cells(report):
    book, charts = report
    for series in (series for chart in charts for series in series_of(chart)):
        reference = (series.val or series.yVal).numRef
        name, (column, first, _, last) = range_to_tuple(reference.f)
        cells = [book[name].cell(row, column).value for row in range(first, last + 1)]
        numbers = {row: value for row, value in enumerate(cells) if isinstance(value, int | float)}
        assert {point.idx: float(point.v) for point in reference.numCache.pt} == pytest.approx(numbers)
        assert series.tx.strRef.strCache.pt


def test_no_legend_lies_over_its_chart_and_no_nox_trend_starts_at_zero(report):
    _, charts = report
    assert {chart.legend.overlay for chart in charts if chart.legend} == {False}
    titles = {chart.title.tx.rich.p[0].r[0].t: chart for chart in charts}
    assert titles["SCR inlet NOx on unseen data"].plotArea._axes[1].scaling.min > 100
