"""Array work and file access in a thread: they release the interpreter, and need no copy of the data."""

import gc
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressDialog, QWidget

from engine.core.worker import Crashed, Finished, Outcome, outcome_of

T = TypeVar("T")

# Work that ends within a frame or so is simply waited for, and a dialog that would only flash is not shown.
_BLOCKING_S = 0.02
_DIALOG_AFTER_MS = 150
_START_AFTER_MS = 1
_COLLECT_EVERY_MS = 500


@dataclass(frozen=True)
class _Request:
    work: Callable[[], object]
    ended: Callable[[Outcome], None]


class Latest(QObject):
    """Runs one function at a time. Of those asked for meanwhile, only the newest runs and reports."""

    _returned = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self._thread: threading.Thread | None = None
        self._wanted: _Request | None = None
        self._returned.connect(self._deliver)
        # The window paints first, since a thread at work would make it wait at every cell of a table.
        self._starting = QTimer(self, singleShot=True, interval=_START_AFTER_MS)
        self._starting.timeout.connect(self._begin)

    @property
    def busy(self) -> bool:
        return self._thread is not None or self._starting.isActive()

    def start(self, work: Callable[[], object], ended: Callable[[Outcome], None]) -> None:
        self._wanted = _Request(work, ended)
        if not self.busy:
            self._starting.start()

    def cancel(self) -> None:
        """Let no result land."""
        self._wanted = None

    def close(self) -> None:
        """Let no result land, and wait until the thread has ended."""
        self.cancel()
        if self._thread is not None:
            self._thread.join()

    def _begin(self) -> None:
        if self._wanted is not None:
            self._thread = threading.Thread(target=self._work, args=(self._wanted,))
            self._thread.start()

    def _work(self, request: _Request) -> None:
        self._returned.emit(request, outcome_of(request.work))

    def _deliver(self, request: _Request, outcome: Outcome) -> None:
        if self._thread is not None:
            # Otherwise that thread may be the last to hold a Qt object, and destroy it there.
            self._thread.join()
        self._thread = None
        if request is self._wanted:
            self._wanted = None
            request.ended(outcome)
        else:
            self._begin()


def wait_for(parent: QWidget, message: str, work: Callable[[], T]) -> T:
    """The result of work that the user must wait for, such as saving. The window is repainted meanwhile."""
    outcomes: list[Outcome] = []
    thread = threading.Thread(target=lambda: outcomes.append(outcome_of(work)))
    thread.start()
    thread.join(_BLOCKING_S)
    if thread.is_alive():
        dialog = QProgressDialog(message, "", 0, 0, parent)
        dialog.setCancelButton(None)
        dialog.setWindowModality(Qt.WindowModality.WindowModal)
        reveal = QTimer(dialog, singleShot=True)
        reveal.timeout.connect(dialog.show)
        reveal.start(_DIALOG_AFTER_MS)
        loop, waiter = QEventLoop(), Latest()
        waiter.start(thread.join, lambda _: loop.quit())
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        thread.join()
        reveal.stop()
        dialog.reset()
        dialog.deleteLater()
    match outcomes[0]:
        case Finished(result):
            return cast(T, result)
        case Crashed(details):
            raise RuntimeError(details)
        case error:
            raise error


class GarbageCollector(QTimer):
    """Collects garbage in the window's thread alone.

    Python collects in whichever thread happens to allocate, and Qt may crash when one of its objects, such as
    a cleared plot's, is destroyed in a thread that does not own it.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=_COLLECT_EVERY_MS)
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
