"""Helpers that tests in several folders share."""

from pathlib import Path

import numpy as np
import pytest

from engine.data.signals import Signals
from engine.data.tags import Role, Tag
from engine.project.codec import NamedArrays, decode, encode

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(relative):
    """A file of real plant data, which is kept beside the checkout. Skips the test where it is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is not here")
    return path


def make_signals(inputs, target, restarts=(), step_s=None):
    """Signals with inputs named u0, u1, ... and a target named y."""
    inputs = np.asarray(inputs, dtype=float).reshape(len(target), -1)
    marks = np.zeros(len(target), dtype=bool)
    marks[[0, *restarts]] = True
    tags = tuple(Tag(f"u{column}", role=Role.DISTURBANCE) for column in range(inputs.shape[1]))
    return Signals(tags, Tag("y", role=Role.TARGET), inputs, np.asarray(target, dtype=float), marks, step_s)


def saved_and_reopened(value):
    """Any part of a project, after a trip through the project file's encoding."""
    arrays = NamedArrays()
    return decode(type(value), encode(value, arrays), arrays)
