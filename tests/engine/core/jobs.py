"""Jobs for the tests of the pool and the worker, apart from them so that a worker has little to import."""

import logging
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from engine.core.fingerprint import fingerprint
from engine.core.progress import Update

PATIENCE_S = 60


@dataclass(frozen=True)
class Waiting:
    """Lasts, in the caller's process, until a worker has begun a job. There it does what `in_worker` says."""

    in_worker: str
    caller: int
    sign: Path

    def __call__(self, progress):
        caller, sign, deadline = self.caller, self.sign, time.monotonic() + PATIENCE_S
        if helping := os.getpid() != caller:
            print("Stray output must not reach the pipe.", flush=True)
            sign.touch()
            if self.in_worker == "crash":
                os._exit(1)
            if self.in_worker == "raise":
                raise ZeroDivisionError
        while time.monotonic() < deadline and (not sign.exists() or (helping and self.in_worker == "go on")):
            progress(Update("Helping" if helping else "Waiting"))
            time.sleep(0.01)
        return os.getpid()


def logging_job(progress):
    logging.getLogger("fluewise").error("From the worker")


def unsendable(progress):
    return lambda: None


def deaf(progress):
    progress(Update("Not listening"))
    time.sleep(PATIENCE_S * 10)


def with_last_doubled(dataset, _):
    *others, last = dataset.columns
    fingerprint(doubled := replace(last, values=2 * last.values))
    return replace(dataset, columns=(*others, doubled))
