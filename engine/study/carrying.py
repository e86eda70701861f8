"""Keeping an engineer's preparation when a project is fitted again on new files."""

from dataclasses import replace

from engine.core.fingerprint import fingerprint
from engine.data.plant import PlantData


def with_preparation_of(earlier: PlantData | None, fresh: PlantData) -> PlantData:
    """`fresh` with the earlier tag details, rules and derived tags, if it has all of the earlier tags.

    Excluded periods are kept where they still mean the same rows, and the split only for the very same data.
    """
    if earlier is None:
        return fresh
    old, new = earlier.recipe, fresh.recipe
    units = {column.name: column.unit for column in fresh.dataset.columns}
    same_tags = all(units.get(column.name) == column.unit for column in earlier.dataset.columns)
    if not same_tags or any(derived.name in units for derived in old.derived):
        return fresh
    raw = (old.tag(tag.name) if tag.name in old.names else tag for tag in new.tags)
    same_data = fingerprint(earlier.dataset) == fingerprint(fresh.dataset)
    clocked = earlier.dataset.time is not None and fresh.dataset.time is not None
    recipe = replace(
        old,
        tags=(*raw, *(old.tag(derived.name) for derived in old.derived)),
        exclusions=old.exclusions if same_data or clocked else (),
        split=old.split if same_data else None,
        interval_s=None if fresh.dataset.interval_s else old.interval_s,
        resample=new.resample,
    )
    return fresh.with_recipe(recipe)
