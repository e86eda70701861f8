"""Checks on `--out`, made before the work so that a slip costs neither time nor a file."""

from collections.abc import Iterable
from pathlib import Path

from engine.core.errors import InputError


def check_output(out: Path, sources: Iterable[Path] = ()) -> None:
    """Refuse an output that cannot be written, or that would replace one of the command's own inputs."""
    if out.is_dir():
        raise InputError(f"'{out}' is a folder. Give --out the name of a file.")
    if not out.parent.is_dir():
        raise InputError(f"The folder '{out.parent}' does not exist. Create it, or give --out another.")
    if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
        raise InputError(f"'{out}' is one of the files being read. Give --out another name.")
