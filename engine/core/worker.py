"""The worker process, and the messages between it and the window. It loads no Qt."""

import multiprocessing
import pickle
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_bool
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from engine.core.errors import InputError
from engine.core.progress import Stopped, Update

_CHUNK_BYTES = 4 * 1024**2
_UPDATE_EVERY_S = 0.05


@dataclass(frozen=True)
class Finished:
    result: object


@dataclass(frozen=True)
class Crashed:
    """An error that is not the user's to mend. `details` go to the log."""

    details: str


Outcome = Finished | Stopped | InputError | Crashed


def outcome_of(work: Callable[[], object]) -> Outcome:
    try:
        return Finished(work())
    except Stopped:
        return Stopped()
    except InputError as error:
        return error
    except MemoryError:
        return InputError("The computer ran out of memory. Close other programs, or resample the data.")
    except Exception:
        return Crashed(traceback.format_exc())


class Worker:
    """The window's end of a spawned process that runs one function at a time."""

    def __init__(self, preload: tuple[str, ...] = ()) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, far_end = context.Pipe()
        self.stop_asked = context.RawValue(c_bool, False)
        self._process = context.Process(target=_serve, args=(far_end, self.stop_asked, preload), daemon=True)
        self._process.start()
        far_end.close()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def call(
        self, function: Callable[..., object], arguments: tuple[object, ...], report: Callable[[Update], None]
    ) -> Outcome:
        """Run `function(*arguments, progress)` and wait for its end."""
        try:
            _send(self._connection, (function, arguments))
            while isinstance(message := _receive(self._connection), Update):
                report(message)
        except (EOFError, OSError):
            return Stopped() if self.stop_asked.value else Crashed("The worker process ended unexpectedly.")
        outcome: Outcome = message
        return outcome

    def end(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(connection: Connection, stop_asked: c_bool, preload: tuple[str, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in preload:
        import_module(name)
    # The pipe breaks when the window has gone, however it went.
    with suppress(EOFError, OSError):
        while True:
            _serve_one(connection, stop_asked)


def _serve_one(connection: Connection, stop_asked: c_bool) -> None:
    function, arguments = _receive(connection)
    last_sent_s = 0.0

    def progress(update: Update) -> None:
        nonlocal last_sent_s
        if update.detail is not None or time.monotonic() - last_sent_s > _UPDATE_EVERY_S:
            last_sent_s = time.monotonic()
            _send(connection, update)
        if stop_asked.value:
            raise Stopped

    _send(connection, outcome_of(lambda: function(*arguments, progress)))


def _send(connection: Connection, message: object) -> None:
    """Arrays travel apart from the pickle and in chunks, so that neither side holds a second copy."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
    views = [buffer.raw() for buffer in buffers]
    connection.send((pickled, [view.nbytes for view in views]))
    for view in views:
        for start in range(0, view.nbytes, _CHUNK_BYTES):
            connection.send_bytes(view[start : start + _CHUNK_BYTES])


def _receive(connection: Connection) -> Any:
    pickled, sizes = connection.recv()
    buffers = []
    for size in sizes:
        buffers.append(bytearray(size))
        for start in range(0, size, _CHUNK_BYTES):
            connection.recv_bytes_into(buffers[-1], start)
    return pickle.loads(pickled, buffers=buffers)
