"""Helpers that tests in several folders share."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from engine.cli.commands import run_command
from engine.data.signals import Signals
from engine.plant.tag import Role, Tag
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


@cache
def _office_profile():
    """One for each process, since making it is most of LibreOffice's first start."""
    return tempfile.TemporaryDirectory()


def recalculated(path):
    """The path of a copy that LibreOffice has recalculated and saved. Skips the test where it is absent."""
    if not (office := shutil.which("soffice")):
        pytest.skip("LibreOffice is not installed")
    folder = path.parent / "recalculated"
    profile = f"-env:UserInstallation={Path(_office_profile().name).as_uri()}"
    command = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder, path]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    return folder / path.name


def run_fluewise(capsys, *arguments):
    """Run a command, and return its exit status with what it printed (`.out` and `.err`)."""
    status = run_command([str(argument) for argument in arguments])
    return status, capsys.readouterr()


def error_cells(book):
    """Where a recalculated workbook shows #VALUE! and the like."""
    cells = (cell for sheet in book for row in sheet.iter_rows() for cell in row)
    return [f"{cell.parent.title}!{cell.coordinate}" for cell in cells if cell.data_type == "e"]
