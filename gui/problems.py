"""Errors that are not the user's to mend go to a log file, and the work stays open."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QStandardPaths

_log = logging.getLogger("fluewise")


def data_folder() -> Path:
    """Where this user's log and recovery files are kept."""
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppLocalDataLocation))


def start_log() -> None:
    data_folder().mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(
        _log_file(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", delay=True
    )
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(message)s")
    logging.captureWarnings(True)


def logged(details: str) -> str:
    """Log an unexpected error, and return what to tell the user."""
    _log.error(details)
    return f"Something went wrong inside Fluewise. Your work is still open. The details are in {_log_file()}."


def _log_file() -> Path:
    return data_folder() / "fluewise.log"
