"""The search for the best model as a tab runs it: the first model shows at once, and Stop keeps the best."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from engine.core.errors import InputError
from engine.core.progress import Update
from engine.study.selection import select_models, stopped_text
from engine.study.study import Selection
from engine.update.actions import with_selections
from gui.widgets.colours import Tone
from gui.workspace import Workspace

FIND = "Find the best model"


def find_models(tab: Workspace, kept: Callable[[Selection, str], object], every_kind: bool = False) -> None:
    """`kept` gets the target's selection once it is in the project, and after Stop the words on that."""
    began, plant, study = tab.document.basis, tab.project.plant, tab.project.study
    so_far: list[Selection] = []

    def updated(update: Update) -> None:
        if not isinstance(update.detail, list):
            return
        # A model that the user already has is not displaced by one that may yet be beaten.
        if not so_far and not tab.project.study.models_for(plant.recipe.target):
            with suppress(InputError), tab.document.applying_result(began):
                tab.document.edit(
                    "Add the first model", partial(with_selections, selections=update.detail[:1])
                )
        so_far[:] = update.detail

    def keep(selections: list[Selection], stopping: str = "") -> None:
        if tab.document.edit(FIND, partial(with_selections, selections=selections)):
            kept(selections[0], stopping)

    def stopped() -> None:
        if so_far:
            keep(so_far, stopped_text(plant, so_far))
        else:
            tab.banner.tell("Stopped.", Tone.MUTED)

    job = partial(select_models, plant, None, study.settings, study=study, every_kind=every_kind)
    tab.run("Finding the best model", job, done=keep, updated=updated, stopped=stopped)
