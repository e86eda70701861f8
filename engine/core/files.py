"""Writing a file so that a failure loses nothing, and finding the files that ship with Fluewise."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from engine.core.errors import InputError

INSTALL_FOLDER = Path(__file__).resolve().parents[2]
RESOURCES = INSTALL_FOLDER / "resources"
MANUAL = INSTALL_FOLDER / "docs"
EXAMPLE = INSTALL_FOLDER / "projects" / "simulated-example.fluewise"

MAX_UNPACKED_BYTES = 2 * 1024**3
"""The most that a project file or a workbook may unpack to."""

_REMEDIES = {
    errno.ENOENT: "its folder does not exist. Choose another folder",
    errno.ENOSPC: "the disk is full. Free some space or choose another drive",
    errno.EISDIR: "it is a folder. Give the name of a file",
    errno.EROFS: "the drive is read-only. Choose another folder",
    errno.EACCES: "it is read-only or open in another program. Close it there, or choose another name",
}


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only once it is complete and on disk."""
    target = path.resolve()
    draft = target.parent / f".fluewise-{secrets.token_hex(4)}.tmp"
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            if not os.access(target, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        reason = _REMEDIES.get(error.errno or 0, error.strerror)
        raise InputError(f"'{path}' was not written: {reason}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
