import os
import subprocess
import time

import numpy as np
import pytest

from engine.core import pool
from engine.core.errors import InputError
from engine.core.progress import Stopped, Update, silent
from engine.study.selection import select_models
from tests.engine.core.jobs import PATIENCE_S, Waiting
from tests.engine.study.plants import QUICK_GREYBOX, QUICK_NETWORKS, usual_plant


@pytest.fixture(autouse=True)
def started(monkeypatch):
    """The workers' processes, which start at once."""
    processes, start = [], subprocess.Popen

    def recording(*arguments, **keywords):
        processes.append(start(*arguments, **keywords))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", recording)
    monkeypatch.setattr(pool, "_ALONE_S", 0.0)
    yield processes
    assert all(process.returncode is not None for process in processes)


def processes_of(in_worker, folder):
    def stop_when_helped(update):
        if update.message == "Helping":
            raise Stopped

    with pool.in_processes(2):
        return pool.side_by_side([Waiting(in_worker, os.getpid(), folder / "begun")] * 2, stop_when_helped)


def test_jobs_are_shared_with_a_worker(tmp_path):
    assert len(set(processes_of("finish", tmp_path))) == 2


@pytest.mark.parametrize(("failure", "logged"), [("crash", "ended unexpectedly"), ("raise", "in __call__")])
def test_a_worker_that_fails_is_logged_and_its_job_is_done_by_the_caller(tmp_path, caplog, failure, logged):
    assert processes_of(failure, tmp_path) == [os.getpid()] * 2
    assert logged in caplog.text


def test_no_worker_is_started_unless_a_job_has_to_wait(started):
    with pool.in_processes(2):
        assert pool.side_by_side([lambda progress: progress(Update("Alone"))], silent) == [None]
    assert not started


def test_stopping_ends_a_busy_worker(tmp_path, started):
    with pytest.raises(Stopped):
        processes_of("go on", tmp_path)
    assert len(started) == 1


def test_a_seed_gives_the_same_models_on_one_core_and_on_two(monkeypatch, started):
    (alone,) = select_models(usual_plant(), None, (QUICK_NETWORKS, QUICK_GREYBOX), silent)
    monkeypatch.setenv(pool.CORES_VARIABLE, "2")
    helped, deadline, hear = [], time.monotonic() + PATIENCE_S, pool._Pool._hear

    def noting(self, worker, message):
        helped.append(worker in self._busy)
        hear(self, worker, message)

    def dawdle_until_the_worker_is_ready(update):
        time.sleep(0.2 * (bool(started) and not helped and time.monotonic() < deadline))

    monkeypatch.setattr(pool._Pool, "_hear", noting)
    (both,) = select_models(
        usual_plant(), None, (QUICK_NETWORKS, QUICK_GREYBOX), dawdle_until_the_worker_is_ready
    )
    assert any(helped)
    assert (both.winner, both.reason) == (alone.winner, alone.reason)
    for one, other in zip(alone.models, both.models, strict=True):
        np.testing.assert_array_equal(one.assessment.predicted, other.assessment.predicted)
        held = one.signals.inputs[:20]
        np.testing.assert_array_equal(one.delivered.steady_state(held), other.delivered.steady_state(held))


@pytest.mark.parametrize("typed", ["0", "two", "1.5"])
def test_a_bad_number_of_cores_is_refused(monkeypatch, typed):
    monkeypatch.setenv(pool.CORES_VARIABLE, typed)
    with pytest.raises(InputError, match=pool.CORES_VARIABLE):
        pool.usable_cores()
