"""Model selection for a unit: a model of one kind, or the best, for its target and its further outputs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from engine.core.errors import InputError
from engine.core.pool import in_processes, side_by_side, usable_cores
from engine.core.progress import Progress, Update, in_turn, portion
from engine.core.text import quoted
from engine.data.plant import PlantData
from engine.models.model import Kind
from engine.study.kinds import KINDS, Settings
from engine.study.race import race, train_kind
from engine.study.recent_rows import rows_from
from engine.study.study import Selection, Study
from engine.study.training import Task, task_of, train

_MEMORY_BYTES, _MOST_PROCESSES = 4e9, 5  # Half of a laptop's 8 GB, and a process for each rival kind.
_PROCESS_BYTES, _BYTES_PER_ROW, _COPIES = 2e8, 2_000, 4
"""A process needs its libraries, the delayed inputs of every row, and a few copies of the signals."""


def select_models(
    plant: PlantData,
    kind: Kind | None,
    settings: Sequence[Settings],
    progress: Progress,
    study: Study | None = None,
    every_kind: bool = False,
) -> list[Selection]:
    """A model of one kind, or else the best, for the target and then for each further output.

    Where the `study` has a change of response that no model follows yet, it is of the rows since.
    The progress's detail is the list that stands if the work is stopped, without the outputs still to come.
    """
    targets = plant.recipe.outputs
    if plant.recipe.points or kind is Kind.GAUSSIAN:
        own = KINDS[Kind.GAUSSIAN].settings_from(settings)
        return [
            Selection((train(plant, tag, own, share),), 0, "") for tag, share in in_turn(targets, progress)
        ]
    # An output that cannot be modelled is refused now, not after minutes spent on the others.
    posed = {target: _posed(plant, target, study, portion(progress, 0, 0)) for target in targets}
    so_far: dict[str, Selection] = {}

    def standing() -> list[Selection]:
        found = ((so_far[target], posed[target][1]) for target in targets if target in so_far)
        return [replace(each, reason=f"{each.reason} {told}".strip()) for each, told in found]

    def report(update: Update) -> None:
        detail = None
        if isinstance(update.detail, Selection):
            so_far[update.detail.models[0].target] = update.detail
            detail = standing() if targets[0] in so_far else None
        progress(replace(update, detail=detail))

    tasks = [task for task, _ in posed.values()]
    jobs = [partial(_selection, task, kind, settings, every_kind) for task in tasks]
    with in_processes(min(map(_processes, tasks)), __name__, "engine.networks.deep_training"):
        so_far = dict(zip(targets, side_by_side(jobs, report), strict=True))
    return standing()


def stopped_text(plant: PlantData, selections: Sequence[Selection]) -> str:
    reached = {each.models[0].target for each in selections}
    missed = [plant.recipe.title(target) for target in plant.recipe.outputs if target not in reached]
    kept = "Stopped early, so the best so far is kept."
    return f"{kept} Not yet modelled: {quoted(missed)}." if missed else kept


def _posed(plant: PlantData, target: str, study: Study | None, progress: Progress) -> tuple[Task, str]:
    """The task, and what must be said of its rows."""
    if study and (change := study.unfollowed(target, plant)):
        with suppress(InputError):  # They may be too few.
            task = task_of(rows_from(plant, change.since, change.since), target, progress)
            return task, f"It has learnt from the rows since the plant changed, on {change.date}."
    return task_of(plant, target, progress), ""


def _selection(
    task: Task, kind: Kind | None, settings: Sequence[Settings], every_kind: bool, progress: Progress
) -> Selection:
    if kind is None:
        selection = race(task, settings, every_kind, progress)
    else:
        selection = Selection((train_kind(task, kind, settings, progress),), 0, "")
    progress(Update("Finished", 1.0, selection))
    return selection


def _processes(task: Task) -> int:
    each_bytes = _PROCESS_BYTES + _BYTES_PER_ROW * len(task.signals) + _COPIES * task.signals.inputs.nbytes
    return max(min(usable_cores(), int(_MEMORY_BYTES / each_bytes), _MOST_PROCESSES), 1)
