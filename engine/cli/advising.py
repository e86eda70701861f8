"""What `monitor` and `advise` share: a project's models, set to work on new files."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.advisor.case import Case
from engine.cli.importing import import_options
from engine.core.progress import Progress
from engine.data.reading.files import read_files
from engine.project.file import load_project


def open_case(args: Namespace, files: Sequence[Path], progress: Progress) -> tuple[Case, list[str]]:
    """The case under the project's own settings, and the warnings from reading the files."""
    project = load_project(args.project)
    # A project without a model is refused before a large file is read.
    project.advisor.case(project.data, project.study)
    imported = read_files(files, import_options(args, project.plant.options), progress)
    return project.advisor.with_export(imported).case(
        project.data, project.study
    ), imported.summary.warnings()


def moment(position: float, time_axis: bool) -> str | int:
    """An ISO time, or a row number that counts from 1."""
    return str(np.datetime64(round(position), "s")) if time_axis else round(position) + 1
