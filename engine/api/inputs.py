"""What a script passes to a command: tables, import options, a project, names and choices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import pandas as pd

from engine.api.import_options import FOR_FRAMES_TOO, import_options
from engine.core.errors import InputError
from engine.core.files import check_output
from engine.core.progress import Progress
from engine.core.text import quoted
from engine.importing.log import Import
from engine.importing.options import ImportOptions
from engine.importing.read import read_files
from engine.project.file import load_project
from engine.project.project import Project

E = TypeVar("E", bound=StrEnum)
File = str | Path
Source = pd.DataFrame | File
Sources = Source | Sequence[Source]
Names = str | Iterable[object]


def read_plant_data(
    sources: Sources, given: Mapping[str, object], project: Project, progress: Progress
) -> Import:
    """Read exports of one plant, under the project's import options and those that are given."""
    remembered = project.data.options if project.data else ImportOptions()
    options = import_options(given, remembered)
    frames = [source for source in each(sources) if isinstance(source, pd.DataFrame)]
    if not frames:
        return read_files(paths_among(sources), options, progress)
    if paths_among(sources):
        raise InputError("Files and DataFrames cannot be read together. Give only the one or the other.")
    # In a CSV file, names that are numbers would be taken for the first row of data.
    numbered = any(str(name).replace(".", "").isdigit() for frame in frames for name in frame.columns)
    kept = {name: getattr(remembered, name) for name in FOR_FRAMES_TOO}
    own = import_options(given, ImportOptions(header_row=1 if numbered else None, **kept))
    with as_files(frames, "DataFrame", own) as paths:
        imported = read_files(paths, own, progress)
    learnt = {name: getattr(imported.options, name) for name in ("usual_date_order", "usual_decimal")}
    return replace(imported, options=replace(options, **learnt))


@contextmanager
def as_files(sources: Sources, name: str, options: ImportOptions) -> Iterator[list[Path]]:
    """Each DataFrame as a temporary CSV file of this name, so that one reader serves scripts and files."""
    tables, paths = each(sources), []
    with ExitStack() as temporary:
        for number, table in enumerate(tables, 1):
            if not isinstance(table, pd.DataFrame):
                paths.append(Path(table))
                continue
            try:
                folder = Path(temporary.enter_context(TemporaryDirectory(prefix="fluewise-")))
                paths.append(folder / (f"{name} {number}" if len(tables) > 1 else name))
                _with_index_as_columns(table).to_csv(
                    paths[-1],
                    index=False,
                    sep=options.separator or ",",
                    decimal=options.decimal or ".",
                    encoding=options.encoding or "utf-8-sig",
                )
            except (OSError, UnicodeError, LookupError) as error:
                raise InputError(
                    f"The DataFrame cannot be copied to the temporary folder: {error}."
                ) from error
        yield paths


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index is data unless it only numbers the rows, or repeats a column."""
    table = frame.reset_index(drop=True)
    for depth in reversed(range(frame.index.nlevels)):
        level = frame.index.get_level_values(depth)
        is_matrix = level.equals(frame.columns)
        numbers_rows = level.name is None and level.dtype.kind in "iuf" and not is_matrix
        if not numbers_rows and level.name not in frame.columns:
            unnamed = "time" if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex) else ""
            table.insert(0, unnamed if level.name is None else level.name, level, allow_duplicates=True)
    return table


def each(sources: Sources) -> list[Source]:
    if isinstance(sources, pd.Series):
        return [sources.to_frame()]
    return [sources] if isinstance(sources, pd.DataFrame | str | Path) else list(sources)


def paths_among(sources: Sources) -> list[Path]:
    return [Path(source) for source in each(sources) if not isinstance(source, pd.DataFrame)]


def opened(project: Project | File | None) -> Project:
    """The project itself, the one in a file, or an empty one."""
    if project is None:
        return Project()
    return project if isinstance(project, Project) else load_project(Path(project))


def output(out: File, project: Project | File | None, sources: Sources = ()) -> Path:
    """The path of an output that is no project, checked before the work begins."""
    read = paths_among(sources)
    check_output(Path(out), [Path(project), *read] if isinstance(project, File) else read)
    return Path(out)


def names(given: Names | None) -> list[str] | None:
    """One name or several, as text: a DataFrame's columns may be named by numbers."""
    if given is None:
        return None
    return [given] if isinstance(given, str) else [str(name) for name in given]


def choice(choices: type[E], given: str, keyword: str) -> E:
    if given not in list(choices):
        raise InputError(f"'{given}' is not a value of '{keyword}'. Its values are {quoted(choices)}.")
    return choices(given)
