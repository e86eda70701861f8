"""Opening the projects that earlier releases saved, one format at a time."""

import json

from engine.project.codec import NamedArrays
from engine.project.migrations.format_1 import to_format_2
from engine.project.migrations.format_2 import to_format_3
from engine.project.project import Project


def upgraded(text: bytes, written: int, arrays: NamedArrays) -> Project:
    """The project in `text`, given the earlier format in which it was `written`."""
    project = json.loads(text)
    if written == 1:
        to_format_2(project)
    return to_format_3(project, arrays)
