import numpy as np
import pytest
from PySide6.QtGui import QImage

from gui.widgets.colours import colour
from gui.widgets.plot import Plot, positions

TIME = np.datetime64("2026-01-01") + np.arange(200_000) * np.timedelta64(60, "s")


@pytest.fixture
def plot(qtbot):
    plot = Plot()
    qtbot.addWidget(plot)
    plot.resize(700, 300)
    plot.show()
    return plot


def columns_in(plot, which):
    """How many pixel columns hold the series' colour."""
    image = plot.view.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
    return int((pixels == colour(which).rgb()).any(axis=0).sum())


def test_a_long_line_with_many_gaps_is_drawn_and_keeps_its_peak(plot):
    values = np.sin(np.arange(len(TIME)) / 50)
    values[::20], values[123_457] = np.nan, 9
    plot.start("", "NOx", time=True)
    curve = plot.line(TIME, values, "NOx")
    assert columns_in(plot, 0) > 500
    assert len(curve.yData) < 3000
    assert np.nanmax(curve.yData) == 9


def test_zooming_in_shows_every_value_and_showing_all_returns(plot):
    plot.start(time=True)
    curve = plot.line(TIME, np.arange(len(TIME)), "Load")
    plot.item.setXRange(*positions(TIME[[100, 200]]), padding=0)
    assert set(range(100, 201)) <= set(curve.yData)
    plot.actions()[0].trigger()
    plot.grab()
    assert plot.item.viewRange()[0][1] >= positions(TIME)[-1]


def test_the_read_out_names_the_moment_and_each_value(plot):
    plot.start(time=True)
    plot.line(TIME[:3], [1, 2.5, 3], "O2")
    plot.line(TIME[:3], [1, np.nan, 3], "CO", 1)
    assert plot.describe(positions(TIME)[1], 0) == "2026-01-01 00:01:00   O2: 2.5   CO: missing"


def test_a_band_leaves_its_gaps_open(plot):
    x = np.arange(10_000.0)
    low = np.where(x < 5000, np.nan, 0.0)
    plot.band(x, low, low + 1)
    plot.grab()
    image = plot.view.grab().toImage()
    left, right = (image.pixelColor(column, 103) for column in (213, 513))
    assert right.red() < left.red() - 20


def test_ticks_show_small_values_unscaled_however_often_the_plot_is_drawn(plot):
    for _ in range(2):
        plot.start("x", "Score")
        plot.line([0, 1], [0.2, 0.9])
        plot.grab()
    axis = plot.item.getAxis("left")
    assert axis.tickStrings([0.5], axis.autoSIPrefixScale * axis.scale, 0.1) == ["0.5"]


def test_names_are_never_markup(plot):
    plot.line([0, 1], [0, 1], "<i>x</i>")
    assert "&lt;i&gt;x" in plot.legend.text()


def test_a_plot_saves_as_png(plot, pick_files, tmp_path):
    pick_files(tmp_path / "plot.png")
    plot.actions()[-1].trigger()
    assert QImage(str(tmp_path / "plot.png")).size() == plot.size()
