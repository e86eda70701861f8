"""A tag while its description is being proposed, with the evidence for it."""

from dataclasses import dataclass, replace
from typing import Any

from engine.plant.proposal.names import Name
from engine.plant.proposal.samples import Sample
from engine.plant.tag import Aspect, Tag


@dataclass(eq=False)
class Draft:
    tag: Tag
    name: Name
    sample: Sample

    def is_open(self, aspect: Aspect) -> bool:
        return aspect not in self.tag.stated

    def propose(self, aspect: Aspect, *, plain: bool = True, **values: Any) -> None:
        """Every proposal passes here, so none overrules what the user has stated."""
        if self.is_open(aspect):
            doubts = {*self.tag.guessed, aspect} - ({aspect} if plain else set())
            self.tag = replace(self.tag, guessed=tuple(each for each in Aspect if each in doubts), **values)
