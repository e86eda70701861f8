"""The engine's worker processes as the window uses them: with signals, and a deadline for Stop."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from engine.core.progress import Update
from engine.core.worker import Crashed, Outcome, Worker

# Stop must act within a second, including the time to end the process.
_GRACE_MS = 800
_BETWEEN_UPDATES_MS = 100
# These import the readers and the training, which most jobs need.
_PRELOADED = ("engine.api.study", "engine.importing.layouts")


class Job(QObject):
    """One running function. `updated` carries its progress, and `ended` the `Outcome`, once.

    Updates may come faster than they can be drawn. Of those with one type of detail, the newest is shown.
    """

    updated = Signal(object)
    ended = Signal(object)
    _reported = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self.worker = worker
        self.running = True
        self._deadline = QTimer(self, singleShot=True, interval=_GRACE_MS)
        self._deadline.timeout.connect(worker.end)
        self._waiting: dict[type, Update] = {}
        self._pause = QTimer(self, singleShot=True, interval=_BETWEEN_UPDATES_MS)
        self._pause.timeout.connect(self._show_updates)
        self._reported.connect(self._hear, Qt.ConnectionType.QueuedConnection)

    def start(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self.worker.run(function, arguments, self._reported.emit)

    def stop(self) -> None:
        """Ask the work to stop, and end its process if it has not within a second."""
        if self.running and not self._deadline.isActive():
            self.worker.stop()
            self._deadline.start()

    def abandon(self) -> None:
        """End the work now, and let no result land."""
        self.running = False
        self._deadline.stop()
        self.worker.end()

    def _hear(self, message: Update | Outcome) -> None:
        if isinstance(message, Update):
            self._keep(message)
        else:
            self._end(message)

    def _keep(self, update: Update) -> None:
        self._waiting.pop(type(update.detail), None)
        self._waiting[type(update.detail)] = update
        if not self._pause.isActive():
            self._pause.start()

    def _show_updates(self) -> None:
        updates, self._waiting = self._waiting, {}
        for update in updates.values() if self.running else ():
            self.updated.emit(update)

    def _end(self, outcome: Outcome) -> None:
        self.worker.wait_for_listener()
        self._pause.stop()
        self._show_updates()
        if self.running:
            self.running = False
            self._deadline.stop()
            if isinstance(outcome, Crashed):
                self.worker.end()
            self.ended.emit(outcome)


class Jobs(QObject):
    """Gives each job a process, so that a short one never waits behind a training run."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._idle: Worker | None = None
        self._running: list[Job] = []

    def warm_up(self) -> None:
        """Have a worker ready, with the slow imports behind it, so that the first job starts at once."""
        self._idle = self._idle or Worker(*_PRELOADED)

    def start(
        self,
        function: Callable[..., object],
        *arguments: object,
        ended: Callable[[Outcome], None],
        updated: Callable[[Update], None] | None = None,
    ) -> Job:
        """Run `function(*arguments, progress)`. The callbacks are called in the window's thread."""
        if self._idle is not None and not self._idle.alive:
            self._idle.end()
            self._idle = None
        job, self._idle = Job(self._idle or Worker()), None
        self._running.append(job)
        job.ended.connect(self._release)
        job.ended.connect(ended)
        if updated is not None:
            job.updated.connect(updated)
        job.start(function, arguments)
        return job

    def close(self) -> None:
        """End all work and every process."""
        while self._running:
            self._running.pop().abandon()
        if self._idle is not None:
            self._idle.end()
            self._idle = None

    def _release(self) -> None:
        for job in [job for job in self._running if not job.running]:
            self._running.remove(job)
            if self._idle is None and job.worker.alive:
                self._idle = job.worker
            else:
                job.worker.end()
