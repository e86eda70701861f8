"""Keeping the linear-algebra libraries to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def on_one_thread() -> Iterator[None]:
    """The matrices are small, so further threads only contend, and their number would change the rounding.

    It limits the libraries that are loaded when it is entered.
    """
    with threadpool_limits(limits=1):
        yield
