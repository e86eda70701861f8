import subprocess
import sys
from queue import SimpleQueue

import pytest

from engine.core.files import INSTALL_FOLDER
from engine.core.worker import Crashed, Finished, Worker
from tests.engine.core import jobs

PARENT = """
import os, subprocess, threading
from engine.core.worker import Worker
from tests.engine.core.jobs import deaf
start, begun = subprocess.Popen, threading.Event()
subprocess.Popen = lambda *given, **named: start(*given, **named | {"stderr": None})
Worker().run(deaf, (), lambda message: begun.set())
begun.wait()
os._exit(0)
"""


@pytest.fixture
def outcome_of():
    worker, heard = Worker(), SimpleQueue()

    def outcome(function, *arguments):
        worker.run(function, arguments, heard.put)
        return heard.get(timeout=jobs.PATIENCE_S)

    yield outcome
    worker.end()


def test_what_cannot_be_sent_either_way_is_an_error_and_the_worker_goes_on(outcome_of, caplog):
    for outcome in (outcome_of(print, lambda: None), outcome_of(jobs.unsendable)):
        assert isinstance(outcome, Crashed)
        assert "Traceback" in outcome.details
    assert outcome_of(jobs.logging_job) == Finished(None)
    assert "From the worker" in caplog.text


def test_a_worker_that_cannot_start_says_why():
    worker, heard = Worker("no_such_module"), SimpleQueue()
    worker.run(print, (), heard.put)
    assert "No module named 'no_such_module'" in heard.get(timeout=jobs.PATIENCE_S).details
    worker.end()


def test_a_busy_worker_ends_with_its_parent():
    """The worker shares its parent's error pipe here, so that stays open for as long as either lives."""
    ended = subprocess.run(
        [sys.executable, "-c", PARENT],
        cwd=INSTALL_FOLDER,
        capture_output=True,
        timeout=jobs.PATIENCE_S,
        check=True,
    )
    assert not ended.stderr
