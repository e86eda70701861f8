"""The Emissions tab's plots: the trend against a limit, the calendar, and emissions against load."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QSplitter

from engine.core.text import figure, with_unit
from engine.emissions.account import Account
from engine.emissions.calendar import Calendar, calendar_of
from engine.emissions.compliance import Compliance
from engine.emissions.exceedances import Exceedance, episodes_of
from gui.widgets.colours import Tone, colour
from gui.widgets.plot import Plot

_MOST_DAY_LABELS = 8
_PALEST = 0.12  # Still told apart from a cell without a mean.


class TrendPlot(Plot):
    def display(self, account: Account, found: Compliance | None) -> None:
        clock, slots = account.clock, account.slots
        readings, unit = account.plotted(found)
        gas, x = readings.gas, clock.positions[slots] + (0 if clock.dated else 1)
        basis = found.limit.unit if found else ""
        self.start("" if clock.dated else "Row", with_unit(gas.tag.title, unit), time=clock.dated)
        self.follow(gas.tag.name)
        counted, excluded = readings.on_basis(basis)
        self.line(x, counted[slots], "Valid readings", Tone.MUTED).setOpacity(0.45 if found else 1)
        doubtful = (readings.doubtful * gas.factor(gas.wanted(basis)))[slots]
        if np.isfinite(doubtful).any():
            self.points(x, doubtful, "Doubtful readings", Tone.WARNING, size=3)
        if np.isfinite(excluded[slots]).any():
            self.line(x, excluded[slots], "Start-up and shutdown", 3)
        if found and found.means:
            self.line(x, found.means.on_slots(len(clock))[slots], found.limit.averaging.label.capitalize(), 0)
            self.level(found.value, f"Limit {figure(found.value)}", Tone.BAD)
            for name, periods, tone in (
                ("Exceeded", found.exceedances, Tone.BAD),
                ("Not checked", found.doubts, Tone.WARNING),
                ("Within the share", found.within_share, Tone.MUTED),
            ):
                if periods:
                    places = [clock.positions[each.averaged.stop - 1] for each in periods]
                    marks = self.points(
                        places, [each.mean for each in periods], name, tone, size=9, symbol="d"
                    )
                    marks.setToolTip("Click to see why.")
                    marks.setZValue(5)
                    marks.sigClicked.connect(partial(self._explain, found, periods, places))

    def _explain(
        self,
        found: Compliance,
        periods: Sequence[Exceedance],
        places: list[float],
        _: object,
        marks: Any,
        *__: object,
    ) -> None:
        """The whole episode that the clicked mark belongs to."""
        start = periods[places.index(marks[0].pos().x())].start
        episode = next(each for each in reversed(episodes_of(periods)) if each.start <= start)
        self.ask(found.limit.tag, episode.start, episode.end)


class CalendarPage(Plot):
    """A cell for each clock hour: days across, and hours upwards."""

    def __init__(self) -> None:
        self._calendar: Calendar | None = None
        super().__init__()
        self.clicked.connect(self._explain)

    def display(self, account: Account, found: Compliance | None) -> None:
        self._calendar = calendar = calendar_of(account, found)
        self.start(
            "Day",
            "Hour of the day",
            title=f"Hourly means of {with_unit(calendar.tag, calendar.unit)}",
        )
        self.setToolTip("Click an hour to see why it was high or low.")
        picture = np.zeros((*calendar.means.shape, 4))
        picture[np.isfinite(calendar.means)] = np.array(colour(0).getRgb())
        picture[..., 3] *= _PALEST + (1 - _PALEST) * np.nan_to_num(calendar.heat)
        picture[calendar.unchecked] = np.array(colour(Tone.WARNING, 0.55).getRgb())
        picture[calendar.exceeded] = np.array(colour(Tone.BAD).getRgb())
        image = pg.ImageItem(picture.astype(np.uint8), axisOrder="col-major", levels=(0, 255))
        image.setPos(-0.5, 0)
        low, high = (figure(end, 3) for end in calendar.scale)
        self.add(image, f"{low} (pale) to {high} (dark)" if low else "", 0)
        keys = {"Too few readings": (calendar.unchecked, Tone.WARNING)}
        if found:
            keys[f"{found.limit.averaging.label.capitalize()} exceeded"] = calendar.exceeded, Tone.BAD
        for name, (cells, tone) in keys.items():
            if cells.any():
                self.add(pg.ItemGroup(), name, tone)
        self.item.showGrid(x=False, y=False)
        days = list(enumerate(calendar.days))
        self.item.getAxis("bottom").setTicks([days[:: len(days) // _MOST_DAY_LABELS + 1]])
        self.item.getAxis("left").setTicks([[(hour, str(hour)) for hour in range(0, 25, 6)]])

    def describe(self, x: float, y: float) -> str:
        calendar, day, hour = self._calendar, round(x), int(y // 1)
        if calendar is None or not (0 <= day < len(calendar.days) and 0 <= hour < 24):
            return ""
        empty = "too few readings" if calendar.unchecked[day, hour] else "not running"
        return f"{calendar.days[day]} {hour:02}:00   {figure(calendar.means[day, hour]) or empty}"

    def _explain(self, x: float, y: float) -> None:
        if self._calendar and self.describe(x, y):
            self.ask(*self._calendar.hour(round(x), int(y)))


class LoadPage(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.readings, self.rates = Plot(), Plot()
        self.addWidget(self.readings)
        self.addWidget(self.rates)

    def display(self, account: Account) -> None:
        ledger, tag = account.ledger, account.stack.load_tag
        load = tag.heading if tag else "Load"
        title = "" if tag else "Choose the load's tag on the left."
        self.readings.start(load, with_unit(ledger.tag.title, ledger.unit), title=title)
        now, before = account.compared
        parts = {account.period: account.slots}
        if before and account.change.before:
            parts = {account.change.before.label: before, account.change.now.label: now}
            if now != account.slots and before.start:
                parts = {"Earlier": slice(0, before.start), **parts}
        for (name, slots), tone in zip(parts.items(), (Tone.MUTED, 1, 0)[-len(parts) :], strict=True):
            self.readings.points(ledger.load[slots], ledger.readings.values[slots], name, tone, size=3)
        bands = [change.now for change in account.bands]
        self.rates.setVisible(any(np.isfinite(band.g_per_mwh) for band in bands))
        self.rates.start(load, "g/MWh", title=account.period)
        self.rates.bars(range(len(bands)), [band.g_per_mwh for band in bands])
        self.rates.categories([band.label for band in bands])
