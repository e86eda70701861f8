"""Running a schedule's jobs on several cores: in this process, and in workers beside it."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from engine.core.errors import InputError
from engine.core.progress import Progress, Update
from engine.core.worker import Crashed, Finished, Outcome, Worker

Job = Callable[[Any, Progress], Any]
"""It gets the value that all jobs share. Both must be picklable, and so must its result."""

CORES_VARIABLE = "FLUEWISE_CORES"
_ALONE_S = 0.5
"""Work that is over sooner would be over before a worker had loaded its libraries."""
_TICK_S = 0.05
"""Between two reports of a worker, and between two chances to stop while waiting for one."""

_log = logging.getLogger("fluewise")


class Schedule(Protocol):
    """Says what is to be done, and hears how it goes. It is only called in the caller's thread."""

    def take(self) -> Job | None:
        """A job that can begin now."""

    def report(self, job: Job, update: Update) -> None:
        """It may raise `Stopped`."""

    def finish(self, job: Job, result: Any) -> None: ...


def usable_cores() -> int:
    """Those that this process may run on, or the number in the environment variable."""
    if asked := os.environ.get(CORES_VARIABLE, "").strip():
        if not asked.isdecimal() or not int(asked):
            raise InputError(f"{CORES_VARIABLE} must be a whole number from 1 up, not '{asked}'.")
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def work_through(schedule: Schedule, shared: object, processes: int) -> None:
    """Do every job of the schedule, in up to so many processes, this one included.

    A worker that fails is logged, and its job is done here, where an error shows as it would on one core.
    """
    pool = _Pool(schedule, shared, processes - 1)
    try:
        pool.work()
    finally:
        for worker in pool.workers:
            worker.end()


class _Pool:
    def __init__(self, schedule: Schedule, shared: object, workers: int) -> None:
        self.workers: list[Worker] = []
        self._schedule, self._shared, self._unstarted = schedule, shared, workers
        self._post: SimpleQueue[tuple[Worker, Update | Outcome]] = SimpleQueue()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, tuple[Job, Update]] = {}
        self._dropped: list[Job] = []
        self._began = time.monotonic()

    def work(self) -> None:
        while True:
            if job := self._dropped.pop() if self._dropped else self._schedule.take():
                self._schedule.finish(job, job(self._shared, partial(self._progress, job)))
            elif self._busy:
                self._schedule.report(*next(iter(self._busy.values())))
                self._read_post(_TICK_S)
            else:
                return

    def _progress(self, job: Job, update: Update) -> None:
        """The workers are looked after whenever this process's own job reports."""
        self._schedule.report(job, update)
        self._start_workers()
        self._read_post(0.0)
        while self._idle and (other := self._schedule.take()):
            worker = self._idle.pop()
            self._busy[worker] = other, Update("Starting", 0.0)
            self._send(worker, other)

    def _start_workers(self) -> None:
        while self._unstarted > 0 and time.monotonic() - self._began >= _ALONE_S:
            self._unstarted -= 1
            try:
                self.workers.append(Worker(one_thread=True))
            except OSError:
                _log.exception("A worker process could not be started, so the work takes longer.")
            else:
                # It gets no job before it has loaded the libraries that the shared value needs.
                self._send(self.workers[-1], None)

    def _send(self, worker: Worker, job: Job | None) -> None:
        worker.run(_do_job, (job, self._shared), lambda message: self._post.put((worker, message)))

    def _read_post(self, patience_s: float) -> None:
        with suppress(Empty):
            while True:
                self._hear(*self._post.get(timeout=patience_s))
                patience_s = 0.0

    def _hear(self, worker: Worker, message: Update | Outcome) -> None:
        job, _ = self._busy.pop(worker, (None, None))
        if isinstance(message, Crashed):
            _log.error("A worker process failed, so its work is done without it.\n%s", message.details)
        if isinstance(message, Finished):
            self._idle.append(worker)
        if job is None:
            return
        if isinstance(message, Update):
            self._busy[worker] = job, message
            self._schedule.report(job, message)
        elif isinstance(message, Finished):
            self._schedule.finish(job, message.result)
        else:
            self._dropped.append(job)


def _do_job(job: Job | None, shared: object, progress: Progress) -> object:
    """In a worker. Nobody draws the details of its progress, so they are not sent."""
    return job and job(shared, lambda update: progress(Update(update.message, update.fraction)))
