"""The `.fluewise` file: a zip of versioned JSON and `.npy` arrays, with nothing in it that is executed."""

import json
import tokenize
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.core.errors import InputError
from engine.core.files import MAX_UNPACKED_BYTES, PROJECT_MANIFEST, holds_project, replacing
from engine.core.version import VERSION
from engine.project.codec import NamedArrays, decode, encode
from engine.project.project import Project

SUFFIX = ".fluewise"
FORMAT = 3

_PROJECT = "project.json"
_ARRAYS = "arrays/"
_LIMIT = f"{MAX_UNPACKED_BYTES / 1024**3:g} GB"
# What zipfile, zlib, json, pydantic and numpy raise on bytes that are not what they expect.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    ValueError,
    KeyError,
    AttributeError,
    TypeError,
    EOFError,
    RuntimeError,
    MemoryError,
)


def save_project(project: Project, path: Path) -> None:
    """Write the project. The file at `path` is replaced only once the new one is complete."""
    arrays = NamedArrays()
    text = encode(project, arrays)
    # Whatever saves must reopen, so both of the reader's checks are made now, while the work is still open.
    decode(Project, text, arrays)
    with (
        replacing(path, is_project=True) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(PROJECT_MANIFEST, json.dumps(manifest()))
        archive.writestr(_PROJECT, text)
        for name, array in arrays.by_name.items():
            with archive.open(f"{_ARRAYS}{name}.npy", "w") as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)
        if _unpacked_size(archive) > MAX_UNPACKED_BYTES:
            raise InputError(f"The project is larger than {_LIMIT}. Delete some models, then save again.")


def load_project(path: Path) -> Project:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_archive(archive, path)
            entries = [name for name in archive.namelist() if name.startswith(_ARRAYS) and name != _ARRAYS]
            arrays = NamedArrays({Path(name).stem: _read_array(archive, name) for name in entries})
            return project_from(
                json.loads(archive.read(PROJECT_MANIFEST)), archive.read(_PROJECT), arrays, f"'{path}'"
            )
    except OSError as error:
        raise InputError(f"'{path}' cannot be opened: {error.strerror or error}.") from error
    except DAMAGE as error:
        raise InputError(
            f"'{path}' is not a Fluewise project, or it is damaged or was copied only in part. "
            "Copy it again, or open a backup."
        ) from error


def is_project_file(path: Path) -> bool:
    """By its name, so that a missing or damaged project is reported as one, or by what it holds."""
    with suppress(OSError):
        return path.suffix.lower() == SUFFIX or (path.is_file() and holds_project(path))
    return False


def open_or_new(path: Path) -> Project:
    """The project that a command adds its result to. Any other file of that name is refused, not replaced."""
    return load_project(path) if path.exists() and path.stat().st_size else Project()


def manifest() -> dict[str, Any]:
    """What a reader must know before it looks at the project itself."""
    return {"format": FORMAT, "application": VERSION}


def project_from(written: dict[str, Any], text: bytes, arrays: NamedArrays, source: str) -> Project:
    """The project in `text`, given the manifest that was written with it."""
    if written["format"] > FORMAT:
        raise InputError(
            f"{source} was saved by a newer Fluewise, in format {written['format']}; this one reads up to "
            f"format {FORMAT}. Install the newer version to open it."
        )
    if written["format"] < FORMAT:
        from engine.project.migrations import upgraded  # Loads much that opening seldom needs.

        return upgraded(text, written["format"], arrays)
    return decode(Project, text, arrays)


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    if PROJECT_MANIFEST not in archive.namelist():
        raise InputError(f"'{path}' is not a Fluewise project. Their names end in {SUFFIX}.")
    if _unpacked_size(archive) > MAX_UNPACKED_BYTES:
        raise InputError(f"'{path}' unpacks to more than {_LIMIT}, which is the limit for a project.")


def _unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as entry:
        return np.lib.format.read_array(entry, allow_pickle=False)
