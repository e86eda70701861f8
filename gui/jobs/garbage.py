"""Collecting garbage in the window's thread alone.

Python collects in whichever thread happens to allocate, and Qt may crash when one of its objects, such as a
cleared plot's, is destroyed in a thread that does not own it.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_EVERY_MS = 500


class GarbageCollector(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_EVERY_MS)
        self.timeout.connect(_collect)
        gc.disable()
        self.start()

    def close(self) -> None:
        self.stop()
        gc.enable()


def _collect() -> None:
    """The oldest generation that Python itself would collect now."""
    counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
    if due := [generation for generation, (count, threshold) in enumerate(counts) if count > threshold]:
        gc.collect(due[-1])
