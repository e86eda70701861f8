"""How smoothly the Data tab's trends pan, and how long the window waits while a year of data is prepared."""

import os
import time

import numpy as np

from engine.data.plant import new_plant_data
from engine.importing.dataset import Column, Dataset
from engine.importing.log import Import, ImportSummary
from engine.importing.options import ImportOptions
from engine.project.project import PlantUnit, Project
from gui.tabs import Tab

YEAR_ROWS = 525_600
FRAMES = 60


def simulated_plant(rows, tags):
    """Minute data that wanders, with 1% of its values missing, daily analyser holds and spikes, and gaps."""
    random = np.random.default_rng(0)
    minutes = np.arange(rows)
    columns = []
    for name in ["NOx", "Load", "O2", *(f"T{number}" for number in range(tags - 3))]:
        knots = minutes[::200]
        values = (
            300 + 30 * np.interp(minutes, knots, random.normal(size=len(knots))) + random.normal(size=rows)
        )
        values[random.random(rows) < 0.01] = np.nan
        values[700::1440] = 2000
        if name == "NOx":
            values = values[np.where(minutes % 1440 < 15, minutes - minutes % 1440, minutes)]
        columns.append(Column(name, values))
    clock = np.datetime64("2024-01-01", "ms") + (minutes + 600 * (minutes // 40_000)) * np.timedelta64(1, "m")
    return new_plant_data(Import(Dataset(tuple(columns), clock), ImportOptions(), ImportSummary()))


def settle(application, tab):
    """Wait for the tab's background work. Returns the seconds taken and the event loop's longest pause."""
    began = last = time.perf_counter()
    longest = 0.0
    while True:
        application.processEvents()
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        if not tab.busy:
            return now - began, longest
        time.sleep(0.005)


def frames_per_second(application, page, share):
    """Pan across the data with `share` of it in view, painting every frame, by CPU time."""
    first, last = page.plant.prepared.timeline.extent
    width = share * (last - first)
    began = time.process_time()
    for start in np.linspace(first, last - width, FRAMES):
        page.plots[0].item.vb.setXRange(start, start + width, padding=0)
        # The first pass lets the scenes report what has changed, and the second paints it.
        application.processEvents()
        application.processEvents()
    return FRAMES / (time.process_time() - began)


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    from gui.window import MainWindow

    application = QApplication.instance() or QApplication([])
    window = MainWindow()
    window.resize(1366, 728)
    window.show()
    tab = window.tabs.go_to(Tab.DATA)
    for rows, tags in ((YEAR_ROWS, 50), (10 * YEAR_ROWS, 4)):
        tab.pages.setCurrentWidget(tab.tags)
        window.document.open(Project((PlantUnit(simulated_plant(rows, tags)),)))
        seconds, pause = settle(application, tab)
        print(
            f"{rows:,} rows, {tags} tags: "
            f"cleaned and tabled in {seconds:.1f} s, longest pause {1000 * pause:.0f} ms"
        )
        tab.pages.setCurrentWidget(tab.trends)
        settle(application, tab)
        for share in (0.9, 0.1, 0.002):
            rate = frames_per_second(application, tab.trends, share)
            print(f"  {len(tab.trends.picker.names)} trends, {share:.1%} in view: {rate:.0f} frames a second")
    window.shut_down()


if __name__ == "__main__":
    main()
