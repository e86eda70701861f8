"""A test's columns of text, such as the coal or the mills in service, as a tag of 0 or 1 for each word."""

from dataclasses import replace

import numpy as np

from engine.data.recipe import Derived, Recipe
from engine.importing.dataset import Column, Dataset, name_key
from engine.plant.tag import Aspect, Role, Tag

_RUNS_PER_WORD = 3  # On average. Words that come more seldom name the runs, and would explain anything.


def with_factors(dataset: Dataset, recipe: Recipe) -> Recipe:
    """With a tag for each word that has none yet. A further word of a factor that is in use is an input."""
    known = {(each.label, name_key(each.word)) for each in recipe.levels}
    levels = [
        Derived(f"{label.name}: {word}", f"1 where '{label.name}' is '{word}'", label.name, word)
        for label in dataset.labels
        if 1 < len(label.words) <= len(dataset) / _RUNS_PER_WORD
        for word in label.words
        if (label.name, name_key(word)) not in known and f"{label.name}: {word}" not in recipe.names
    ]
    # Nothing is to be read from the name: 'Mills: Upper' is no mill's flow.
    roles = {each.label: Role.DISTURBANCE for each in recipe.levels if each.name in recipe.inputs}
    tags = (Tag(each.name, role=roles.get(each.label, Role.IGNORED), stated=tuple(Aspect)) for each in levels)
    return replace(recipe, tags=(*recipe.tags, *tags), derived=(*recipe.derived, *levels))


def level_columns(dataset: Dataset, recipe: Recipe) -> list[Column]:
    """Missing where the text is, and where it is a word that the recipe does not know."""
    labels, columns = {name_key(label.name): label for label in dataset.labels}, []
    for level in recipe.levels:
        if label := labels.get(name_key(level.label)):
            known = {name_key(each.word) for each in recipe.levels if each.label == level.label}
            values = np.full(len(dataset), np.nan)
            for code, word in enumerate(map(name_key, label.words)):
                values[label.values == code] = word == name_key(level.word) if word in known else np.nan
            columns.append(Column(level.name, values))
    return columns
