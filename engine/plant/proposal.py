"""The proposed description of a unit's tags. It is the only way from their names to what they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.importing.dataset import Column, Dataset
from engine.plant.names import guess_tag
from engine.plant.tag import Aspect, Tag


def proposed(dataset: Dataset, known: Sequence[Tag] = ()) -> tuple[Tag, ...]:
    """A tag for each column, and then the `known` tags that are no column, such as derived ones.

    A known tag keeps its unit, texts, role and valid range, and each aspect that the user has stated.
    """
    given = {tag.name: tag for tag in known}
    columns = {column.name: column for column in dataset.columns}
    columns |= {name: Column(name, np.empty(0)) for name in given if name not in columns}
    return tuple(_tag(column, given.get(name)) for name, column in columns.items())


def _tag(column: Column, known: Tag | None) -> Tag:
    if known is None:
        return guess_tag(column)
    new = guess_tag(replace(column, unit=known.unit, description=known.description))
    open_fields = (field for aspect in Aspect if aspect not in known.stated for field in aspect.fields)
    return replace(known, **{field: getattr(new, field) for field in open_fields})
