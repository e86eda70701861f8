"""Running jobs on several cores: in this process, and in helper processes beside it.

The helpers are plain subprocesses. `multiprocessing` would run the caller's script again unless that has a
guard, and cannot be used from the window's job process. A helper reports through a pipe several times a
second, and so ends as soon as its parent has gone, however that went.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import IO, Any, Protocol

from engine.core.errors import InputError
from engine.core.progress import Progress, Update

Job = Callable[[Any, Progress], Any]
"""It gets the value that all jobs share. Both must be picklable, and so must its result."""

CORES_VARIABLE = "FLUEWISE_CORES"
_ALONE_S = 0.5
"""Work that is over sooner would be over before a helper had loaded its libraries."""
_TICK_S = 0.05
"""Between two reports of a helper, and between two chances to stop while waiting for one."""
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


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

    The job of a helper that fails is done here, where any error then shows as it would on one core.
    """
    crew = _Crew(schedule, shared, processes - 1 if sys.executable else 0)
    try:
        crew.work()
    finally:
        for helper in crew.helpers:
            helper.end()


@dataclass(frozen=True)
class _Ready:
    """A helper waits for a job, and has this result of its last one."""

    result: object = None


class _Helper:
    """A process, and the thread that talks to it. It posts `Update`s, `_Ready`, and None at its end."""

    def __init__(self, shared: object, post: "SimpleQueue[tuple[_Helper, object]]") -> None:
        self.job: Job | None = None
        self.latest = Update("Starting", 0.0)
        self.inbox: SimpleQueue[object] = SimpleQueue()
        self._process = subprocess.Popen(
            _helper_command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **_ONE_THREAD},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.inbox.put(shared)
        self._thread = threading.Thread(target=self._talk, args=(post,), daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._process.kill()
        self.inbox.put(None)
        self._thread.join()
        self._process.wait()

    def _talk(self, post: "SimpleQueue[tuple[_Helper, object]]") -> None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        with suppress(Exception), requests, answers:
            for request in iter(self.inbox.get, None):
                _send(requests, request)
                while isinstance(answer := pickle.load(answers), Update):
                    post.put((self, answer))
                post.put((self, answer))
        post.put((self, None))


def _helper_command() -> list[str]:
    """The same interpreter with the same modules; in the portable zip, isolated from any other Python."""
    script = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
    return [sys.executable, "-I" if sys.flags.isolated else "-P", "-c", script, *map(str, sys.path)]


class _Crew:
    def __init__(self, schedule: Schedule, shared: object, helpers: int) -> None:
        self.helpers: list[_Helper] = []
        self._schedule, self._shared, self._unstarted = schedule, shared, helpers
        self._post: SimpleQueue[tuple[_Helper, object]] = SimpleQueue()
        self._idle: list[_Helper] = []
        self._dropped: list[Job] = []
        self._began = time.monotonic()

    def work(self) -> None:
        while True:
            if job := self._dropped.pop() if self._dropped else self._schedule.take():
                self._do(job)
            elif busy := [(helper.job, helper.latest) for helper in self.helpers if helper.job]:
                self._schedule.report(*busy[0])
                self._read_post(_TICK_S)
            else:
                return

    def _do(self, job: Job) -> None:
        def progress(update: Update) -> None:
            self._schedule.report(job, update)
            self._start_helpers()
            self._read_post(0.0)
            while self._idle and (other := self._schedule.take()):
                helper = self._idle.pop()
                helper.job, helper.latest = other, Update("Starting", 0.0)
                helper.inbox.put(other)

        self._schedule.finish(job, job(self._shared, progress))

    def _start_helpers(self) -> None:
        while self._unstarted > 0 and time.monotonic() - self._began >= _ALONE_S:
            self._unstarted -= 1
            with suppress(OSError):
                self.helpers.append(_Helper(self._shared, self._post))

    def _read_post(self, patience_s: float) -> None:
        with suppress(Empty):
            while True:
                self._hear(*self._post.get(timeout=patience_s))
                patience_s = 0.0

    def _hear(self, helper: _Helper, message: object) -> None:
        job = helper.job
        if isinstance(message, Update) and job:
            helper.latest = message
            self._schedule.report(job, message)
            return
        helper.job = None
        if isinstance(message, _Ready):
            self._idle.append(helper)
            if job:
                self._schedule.finish(job, message.result)
        elif job:
            self._dropped.append(job)


def serve() -> int:
    """A helper's whole life. Any error, such as a broken pipe, ends it without a word or a dialog."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Exception):
        _do_jobs()
    return 1


def _do_jobs() -> None:
    # By number, since an application without a console may have no `sys.stdin`. Stray output is diverted.
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    shared, result, last_sent_s = pickle.load(requests), None, 0.0

    def progress(update: Update) -> None:
        nonlocal last_sent_s
        if time.monotonic() - last_sent_s > _TICK_S:
            last_sent_s = time.monotonic()
            _send(answers, Update(update.message, update.fraction))

    while True:
        _send(answers, _Ready(result))
        result = pickle.load(requests)(shared, progress)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
