"""Titles in finished results. Models and advice keep copies of their tags, which a renaming must reach."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from engine.plant.tag import Tag

T = TypeVar("T")


def retitled(result: T, tags: Sequence[Tag]) -> T:
    """The result with each tag in it titled as among `tags`. Parts without a change stay the same objects."""
    titles = {tag.name: tag for tag in tags}

    def titled(tag: Tag) -> Tag:
        now = titles.get(tag.name, tag)
        same = now.title == tag.title
        return tag if same else replace(tag, display_name=now.plain_title, has_namesake=now.has_namesake)

    return with_each_tag(result, titled)


def with_each_tag(result: T, change: Callable[[Tag], Tag]) -> T:
    # So that what was one object, such as a fit that is both assessed and delivered, stays one.
    done: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if id(part) not in done:
            done[id(part)] = rebuilt(part)
        return done[id(part)]

    def rebuilt(part: Any) -> Any:
        if isinstance(part, Tag):
            return change(part)
        if is_dataclass(part) and not isinstance(part, type):
            changes = changed({each.name: getattr(part, each.name) for each in fields(part)})
            return replace(part, **changes) if changes else part
        if isinstance(part, dict):
            return part | changes if (changes := changed(part)) else part
        if type(part) is tuple and (changes := changed(dict(enumerate(part)))):
            return tuple(changes.get(place, item) for place, item in enumerate(part))
        return part

    def changed(items: dict[Any, Any]) -> dict[Any, Any]:
        return {key: new for key, item in items.items() if (new := visit(item)) is not item}

    found: T = visit(result)
    return found
