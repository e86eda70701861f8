"""Running jobs on several cores: in this process, and in workers beside it."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.worker import Crashed, Finished, Outcome, Worker

T = TypeVar("T")
Job = Callable[[Progress], T]
"""It must be picklable, and so must its result."""

CORES_VARIABLE = "FLUEWISE_CORES"
_ALONE_S = 0.2
"""A job that waits less would be done long before a new worker had loaded its libraries."""
_TICK_S = 0.05
"""Between two chances to stop while waiting for a worker."""

_log = logging.getLogger("fluewise")


def usable_cores() -> int:
    """Those that this process may run on, or the number in the environment variable."""
    if asked := os.environ.get(CORES_VARIABLE, "").strip():
        if not asked.isdecimal() or not int(asked):
            raise InputError(f"{CORES_VARIABLE} must be a whole number from 1 up, not '{asked}'.")
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def in_processes(count: int, *preloaded: str) -> Iterator[None]:
    """Within this, `side_by_side` uses up to so many processes, this one included.

    A worker starts only when a job has to wait. It gets none before it has imported the `preloaded` modules.
    """
    pool = _Pool(count - 1, preloaded)
    outer = _POOL.set(pool)
    try:
        yield
    finally:
        _POOL.reset(outer)
        for worker in pool.workers:
            worker.end()


def side_by_side(
    jobs: Sequence[Job[T]],
    progress: Progress,
    efforts: Sequence[float] | None = None,
    finished: Callable[[int, T], None] = lambda place, result: None,
) -> list[T]:
    """The jobs' results, in order. `efforts` are their shares of the progress; `finished` hears of each.

    The first job is done in this process, where it may itself share out work. A worker that fails is logged,
    and gets no more work. So an error shows here in the end, as it would on one core.
    """
    pool, done, results = _POOL.get(None) or _Pool(0, ()), np.zeros(len(jobs)), dict[int, T]()

    def report(place: int, update: Update) -> None:
        done[place] = max(done[place], update.fraction or 0.0)
        progress(Update(update.message, float(np.average(done, weights=efforts)), update.detail))

    def finish(place: int, result: T) -> None:
        results[place], done[place] = result, 1.0
        finished(place, result)

    pool.work(
        [
            _Entry(job, partial(report, place), partial(finish, place), Update("Starting", 0.0))
            for place, job in enumerate(jobs)
        ]
    )
    return [results[place] for place in range(len(jobs))]


@dataclass(eq=False)
class _Entry:
    job: Job[Any]
    report: Progress
    finish: Callable[[Any], None]
    latest: Update
    queued_s: float = field(default_factory=time.monotonic)


class _Pool:
    def __init__(self, workers: int, preloaded: Sequence[str]) -> None:
        self.workers: list[Worker] = []
        self._unstarted, self._preloaded = workers, preloaded
        self._post: SimpleQueue[tuple[Worker, Update | Outcome]] = SimpleQueue()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, _Entry] = {}
        self._waiting: list[_Entry] = []

    def work(self, entries: list[_Entry]) -> None:
        self._waiting += entries
        while True:
            if entry := next((each for each in entries if each in self._waiting), None):
                self._waiting.remove(entry)
                self._look_after_workers(0.0)
                entry.finish(entry.job(partial(self._progress, entry)))
            elif entry := next((each for each in self._busy.values() if each in entries), None):
                entry.report(entry.latest)
                self._look_after_workers(_TICK_S)
            else:
                return

    def _progress(self, entry: _Entry, update: Update) -> None:
        entry.report(update)
        self._look_after_workers(0.0)

    def _look_after_workers(self, patience_s: float) -> None:
        with suppress(Empty):
            while True:
                self._hear(*self._post.get(timeout=patience_s))
                patience_s = 0.0
        while self._idle and self._waiting:
            worker = self._idle.pop()
            self._busy[worker] = self._waiting.pop(0)
            self._send(worker, self._busy[worker].job)
        overdue = sum(time.monotonic() - entry.queued_s >= _ALONE_S for entry in self._waiting)
        if self._unstarted > 0 and overdue > len(self.workers) - len(self._busy):
            self._unstarted -= 1
            try:
                self.workers.append(Worker(*self._preloaded, one_thread=True))
            except OSError:
                _log.exception("A worker process could not be started, so the work takes longer.")
            else:
                self._send(self.workers[-1], _ready)

    def _send(self, worker: Worker, job: Job[Any]) -> None:
        worker.run(job, (), lambda message: self._post.put((worker, message)))

    def _hear(self, worker: Worker, message: Update | Outcome) -> None:
        entry = self._busy.pop(worker, None)
        if isinstance(message, Crashed):
            _log.error("A worker process failed, so its work is done without it.\n%s", message.details)
        if isinstance(message, Finished):
            self._idle.append(worker)
        if entry is None:
            return
        if isinstance(message, Update):
            self._busy[worker], entry.latest = entry, message
            entry.report(message)
        elif isinstance(message, Finished):
            entry.finish(message.result)
        else:
            self._waiting.append(entry)


_POOL: ContextVar[_Pool] = ContextVar("pool")


def _ready(progress: Progress) -> None:
    """A worker's first job, which ends once it has started."""
