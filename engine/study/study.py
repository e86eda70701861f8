"""The project's models, and which of them is chosen for each modelled tag."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import reduce
from itertools import count
from typing import Self

from engine.core.errors import InputError
from engine.core.fingerprint import fingerprint
from engine.core.text import quoted
from engine.data.plant import PlantData
from engine.greybox.settings import GreyboxSettings
from engine.models.model import Kind
from engine.networks.settings import NetworkSettings
from engine.study.choice import choose
from engine.study.comparison import contest
from engine.study.correction import Change
from engine.study.kinds import Settings, kind_for
from engine.study.review import Review
from engine.study.trained import TrainedModel

LONGEST_NAME = 80  # A name must fit in a table's cell and in a sentence.


class Dropped(StrEnum):
    """Why a kind was not tried."""

    NOISE = "only-noise-left"
    STATIC = "no-lag"
    SHORT = "short-record"
    NO_GAIN = "no-gain-in-trial"
    OUTCLASSED = "outclassed-in-trial"
    FURTHER = "further-output"
    STOPPED = "stopped"


@dataclass(frozen=True, eq=False)
class Selection:
    """The kinds that were tried for one tag, and those that were not. `winner` is a position in `models`."""

    models: tuple[TrainedModel, ...]
    winner: int
    reason: str
    untried: dict[Kind, Dropped] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Study:
    """`models` run from the oldest to the newest. `chosen` gives a model's name for each modelled tag.

    `review` is of the latest rows. `changes` are those of the plant on which the user has acted.
    `unfinished` are the tags whose choice is only the best so far, of a search that was stopped.
    """

    models: tuple[TrainedModel, ...] = ()
    chosen: dict[str, str] = field(default_factory=dict)
    network_settings: NetworkSettings = field(default_factory=NetworkSettings)
    greybox_settings: GreyboxSettings = field(default_factory=GreyboxSettings)
    review: Review | None = None
    changes: tuple[Change, ...] = ()
    unfinished: tuple[str, ...] = ()

    @property
    def settings(self) -> tuple[Settings, ...]:
        return self.network_settings, self.greybox_settings

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(model.target for model in self.models))

    @property
    def known_changes(self) -> tuple[Change, ...]:
        """A change of response counts once it is found, and one of level once it is taken."""
        found = (each.change for each in (self.review.decisions if self.review else ()))
        return tuple(dict.fromkeys([*self.changes, *(c for c in found if c and not c.correction)]))

    def standing_changes(self, plant: PlantData) -> tuple[Change, ...]:
        """Those that the record still shows. A correction falls with an earlier one, on which it builds."""
        changes = self.known_changes
        fallen = [each for each in changes if not each.stands(plant)]

        def builds_on(later: Change, earlier: Change) -> bool:
            is_level = bool(later.correction and earlier.correction)
            return is_level and later.target == earlier.target and later.since > earlier.since

        return tuple(c for c in changes if not any(c == gone or builds_on(c, gone) for gone in fallen))

    def changes_of(self, model: TrainedModel, plant: PlantData) -> tuple[Change, ...]:
        """In order."""
        own = model.target, model.time_axis
        changes = [each for each in self.standing_changes(plant) if (each.target, each.time_axis) == own]
        if model.correction and not any(each.correction for each in changes):
            # Format 2 kept the correction without its date.
            changes.append(Change(model.target, model.correction.until, model.time_axis, model.correction))
        return tuple(sorted(changes, key=lambda each: each.since))

    def last_response(self, target: str, plant: PlantData) -> Change | None:
        """The latest change of this tag's response."""
        own = (each for each in self.standing_changes(plant) if each.target == target and not each.correction)
        return max(own, key=lambda each: each.since, default=None)

    def unfollowed(self, target: str, plant: PlantData) -> Change | None:
        """That change, unless the chosen model is up to date and of the rows since."""
        change, model = self.last_response(target, plant), self.chosen_for(target)
        if change and model and not model.out_of_date(plant) and not change.outdates(model.learnt_positions):
            return None
        return change

    def models_for(self, target: str | None) -> tuple[TrainedModel, ...]:
        return tuple(model for model in self.models if model.target == target)

    def chosen_for(self, target: str | None) -> TrainedModel | None:
        name = self.chosen.get(target or "")
        return next((model for model in self.models if model.name == name), None)

    def latest(self, target: str | None, kinds: Collection[Kind]) -> TrainedModel | None:
        return next((model for model in reversed(self.models_for(target)) if model.kind in kinds), None)

    def named(self, name: str) -> TrainedModel:
        names = [model.name for model in self.models]
        if name not in names:
            raise InputError(f"There is no model '{name}'. The project has {quoted(names) or 'none'}.")
        return self.models[names.index(name)]

    def outdated(self, model: TrainedModel, plant: PlantData | None) -> str:
        """A sentence on why the model is out of date; empty where its data and settings still stand."""
        if model.out_of_date(plant):
            return f"'{model.name}' is out of date: the data or its preparation has changed."
        if self._has_present_settings(model):
            return ""
        return f"'{model.name}' is out of date: its settings have changed."

    def with_model(self, model: TrainedModel, replacing: str | None = None) -> Self:
        """Add the model as the newest, and choose it if its tag has no choice made on the same data.

        A choice made on earlier data stands if it does better on the later rows that neither has seen.
        It takes the place and the name of the model `replacing`, or of one with the same data and settings.
        """
        siblings = self.models_for(model.target)
        same_data = [old for old in siblings if old.data_fingerprint == model.data_fingerprint]
        replaced = [old.name for old in siblings if old.name == replacing]
        replaced += [old.name for old in same_data if old.settings == model.settings]
        model = replace(model, name=replaced[0] if replaced else self._free_name(model.name))
        if same_data and fingerprint(same_data[0].signals) == fingerprint(model.signals):
            # Each job returns its own copy of the rows, and one is enough.
            model = replace(model, signals=same_data[0].signals)
        study = replace(self, models=(*(old for old in self.models if old.name != model.name), model))
        choice = self.chosen_for(model.target)
        if choice and choice.name != model.name and (choice in same_data or self._holds(choice, model)):
            return study
        return study.with_choice(model.name) if model.instability is None else study._with_valid_choices()

    def with_selection(self, selection: Selection) -> Self:
        """Add every model of the selection, and choose its winner, unless an earlier choice beats it."""
        study, names = self, []
        for model in selection.models:
            study = study.with_model(model)
            names.append(study.models[-1].name)
        winner = study.named(names[selection.winner])
        target, choice = winner.target, self.chosen_for(winner.target)
        is_same_data = choice is not None and choice.data_fingerprint == winner.data_fingerprint
        if choice is None or choice not in study.models:
            stays = False
        elif is_same_data and selection.untried:  # The earlier choice may be of a kind that was left out.
            stays = self._has_present_settings(choice) and choose([choice, winner])[0] == 0
        else:
            stays = self._holds(choice, winner)
        study = study.with_choice(choice.name if choice and stays else winner.name)
        was_finished = is_same_data and target not in self.unfinished
        if Dropped.STOPPED in selection.untried.values() and not (stays and was_finished):
            return replace(study, unfinished=(*study.unfinished, target))
        return study

    def with_selections(self, selections: Iterable[Selection]) -> Self:
        return reduce(type(self).with_selection, selections, self)

    def with_choice(self, name: str) -> Self:
        model = self.named(name)
        if model.instability:
            raise InputError(f"'{name}' cannot be chosen: it {model.instability}. Choose another model.")
        unfinished = tuple(target for target in self.unfinished if target != model.target)
        return replace(self, chosen={**self.chosen, model.target: name}, unfinished=unfinished)

    def renamed(self, old: str, new: str) -> Self:
        model, new = self.named(old), " ".join(new.split())
        if not 0 < len(new) <= LONGEST_NAME:
            raise InputError(f"A model's name needs 1 to {LONGEST_NAME} characters.")
        if any(other.name == new for other in self.models if other is not model):
            raise InputError(f"There is already a model '{new}'. Give this one another name.")
        models = tuple(replace(other, name=new) if other is model else other for other in self.models)
        chosen = {target: new if name == old else name for target, name in self.chosen.items()}
        return replace(self, models=models, chosen=chosen)

    def without(self, name: str) -> Self:
        """If the model was the chosen one, the newest stable model of its tag takes over.

        With the last model of a tag go its changes.
        """
        gone = self.named(name)
        study = replace(self, models=tuple(model for model in self.models if model is not gone))
        study = replace(study, changes=tuple(each for each in self.changes if each.target in study.targets))
        study = study if gone.target in study.targets else replace(study, review=None)
        heirs = [model for model in study.models_for(gone.target) if model.instability is None]
        if heirs and self.chosen_for(gone.target) is gone:
            return study.with_choice(heirs[-1].name)
        return study._with_valid_choices()

    def _has_present_settings(self, model: TrainedModel) -> bool:
        kind = kind_for(model.settings)
        present = kind.settings_from(self.settings)
        # A command's options are not stored here, so untouched settings say nothing about its models.
        return present == kind.settings_from([]) or kind.same_settings(model.settings, present, model.target)

    def _holds(self, choice: TrainedModel, challenger: TrainedModel) -> bool:
        """With other inputs or without the old rows, the user wants another model, and not an update.

        A model of two responses fits neither, so it does not displace one of the later.
        """
        old, new = choice.signals.time, challenger.signals.time
        grown = old is None or new is None or new[0] <= old[0]
        if not grown or choice.recipe.inputs != challenger.recipe.inputs:
            return False
        if errors := contest(choice, challenger):
            return errors[0].mae < errors[1].mae
        return any(
            change.outdates(challenger.learnt_positions) and not change.outdates(choice.learnt_positions)
            for change in self.known_changes
            if change.target == choice.target and not change.correction
        )

    def _with_valid_choices(self) -> Self:
        stable = {model.name for model in self.models if model.instability is None}
        return replace(self, chosen={target: name for target, name in self.chosen.items() if name in stable})

    def _free_name(self, wanted: str) -> str:
        taken = {model.name for model in self.models}
        names = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
        return next(name for name in names if name not in taken)
