"""The question of where NOx is measured, as the Advisor asks it."""

from engine.data.plant import PlantData
from engine.data.recipe import Recipe
from engine.data.roles import with_location
from engine.data.treatment import target_location
from engine.plant.tag import Location
from gui.document import Document
from gui.widgets.form import Choice, Form

_PLACES = {Location.STACK: "At the stack, or after the SCR", Location.BEFORE_SCR: "Before the SCR"}
_TIP = (
    "After an SCR or SNCR, inlet NOx and the reagent are inputs, and a permit applies. "
    "A cut before it mostly saves reagent. The answer is kept with the target."
)


class LocationChoice(Choice):
    def __init__(self, form: Form, document: Document) -> None:
        super().__init__()
        self._document = document
        self.setMinimumContentsLength(20)
        form.add(self, "NOx measured", _TIP)
        self.chosen.connect(self._answer)

    def refresh(self, recipe: Recipe) -> None:
        location = target_location(recipe)
        self.offer(_PLACES if location else {None: "Where? Choose one…", **_PLACES})
        self.display(location)
        self.setEnabled(recipe.target is not None)

    def _answer(self, location: Location) -> None:
        def change(plant: PlantData) -> PlantData:
            return plant.with_recipe(with_location(plant.recipe, location))

        self._document.edit("Say where NOx is measured", lambda project: project.with_data(change))
