"""Which tags are worked out from which, and so which of them would give a modelled tag away."""

from collections.abc import Iterable

from engine.data.formula import Formula, parse_formula
from engine.data.recipe import Recipe


def formula_of(recipe: Recipe, name: str) -> Formula | None:
    """A derived tag's formula, which may read only the tags before it."""
    text = recipe.formula(name)
    return None if text is None else parse_formula(text, recipe.names[: recipe.names.index(name)])


def with_sources(recipe: Recipe, names: Iterable[str]) -> set[str]:
    """These tags, and all that they are derived from."""
    found = set(names)
    for derived in reversed(recipe.derived):
        if derived.name in found and (formula := formula_of(recipe, derived.name)):
            found.update(formula.tags)
    return found


def raw_sources(recipe: Recipe, names: Iterable[str]) -> list[str]:
    """The tags of the file that these tags need, in the file's order."""
    found = with_sources(recipe, names)
    return [name for name in recipe.names if name in found and recipe.formula(name) is None]


def outcomes(recipe: Recipe) -> frozenset[str]:
    """The modelled tags, the readings behind them, and whatever is derived from either.

    NOx at reference oxygen makes the NOx reading an outcome, but not the O2 that it is corrected with.
    """
    feeding = with_sources(recipe, recipe.inputs)
    found = set(recipe.outputs)
    for output in recipe.outputs:
        sources = raw_sources(recipe, [output])
        emissions = [name for name in sources if recipe.tag(name).quantity.is_emission]
        found.update(emissions or [name for name in sources if name not in feeding])
    found.update(derived.name for derived in recipe.derived if with_sources(recipe, [derived.name]) & found)
    return frozenset(found)
