"""The registry of model kinds. Training, selection, verdicts and reports know a kind only by its entry."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np

from engine.core.arrays import FloatArray, sampled
from engine.core.progress import Progress, portion
from engine.core.text import listed
from engine.data.signals import Signals
from engine.greybox.equation import Equation
from engine.greybox.evolution import Evolution, Start
from engine.greybox.settings import GreyboxSettings
from engine.models.drift import less_drift
from engine.models.model import AnyModel, Kind, Model, Search
from engine.models.stability import instability
from engine.networks.deep import DeepNetwork
from engine.networks.fit import DeepFit, NetworkFit, PruningStep
from engine.networks.network import Network
from engine.networks.settings import NetworkSettings
from engine.points.process import PointsFit, PointsSettings, Process
from engine.study.blend import AnyMember, BlendFit, BlendSettings, PartFit, PartSettings, blend_shares, joined

# What a project file may hold of a model: one alternative for each subclass of `ModelKind`.
Settings = PartSettings | BlendSettings | PointsSettings
Fit = PartFit | BlendFit | PointsFit
Delivered = Model[AnyMember] | Model[Process]

_JUDGED_ROWS = 50_000
"""Ample to tell models apart, and quick enough for the window to ask."""

SettingsT = TypeVar("SettingsT", bound=Settings)
FitT = TypeVar("FitT", bound=Fit)
ModelT = TypeVar("ModelT", bound=Delivered)


@dataclass(frozen=True)
class Description:
    """What reports can show of a model beyond its errors. A part that it lacks stays empty."""

    hidden_nodes: int = 0
    equation: Equation | None = None
    pruning: tuple[PruningStep, ...] = ()
    pruning_test: str = ""


@dataclass(frozen=True)
class ModelKind(ABC, Generic[SettingsT, FitT, ModelT]):
    """How a kind is trained and described, and its part in model selection.

    `effort` is its share of the time that `best` takes, and 0 if `best` does not try it. A kind that
    `needs_dynamics` is tried only where the past has helped the linear model. `rank` runs from the simplest
    kind, which wins a tie, to the most elaborate.

    The methods import their work late: it brings SciPy, without which the window must start.
    """

    code: Kind
    label: str
    effort: float
    rank: int
    needs_dynamics: bool = False

    noun: ClassVar[str]
    settings_type: ClassVar[type[Any]]

    def settings_from(self, given: Iterable[Settings]) -> SettingsT:
        """The settings that train this kind: those of its type among `given`, or else the defaults."""
        matching = (one for one in given if isinstance(one, self.settings_type))
        return cast(SettingsT, next(matching, self.settings_type()))

    def same_settings(self, first: SettingsT, second: SettingsT, target: str) -> bool:
        """Whether a model of `target` that was trained with the one is up to date under the other."""
        return first == second

    def instability(self, model: AnyModel, signals: Signals) -> str | None:
        return instability(model, signals)

    def trial(
        self, seen: Signals, validation_start: int, settings: SettingsT, progress: Progress
    ) -> FloatArray:
        """Its MAE on the same few folds as every kind's, after a brief training. Only networks have one."""
        raise NotImplementedError

    @abstractmethod
    def search(
        self, seen: Signals, validation_start: int, settings: SettingsT, progress: Progress, start: Start
    ) -> FitT:
        """Make every choice, on rows without the test period. It may fall back to the linear model."""

    @abstractmethod
    def refit(self, fit: FitT, signals: Signals, progress: Progress) -> ModelT:
        """The same structure, fitted on all rows; the search's own model where that proves unstable."""

    @abstractmethod
    def describe(self, fit: FitT, delivered: ModelT) -> Description: ...


class NetworkKind(ModelKind[NetworkSettings, NetworkFit, Model[Network]]):
    noun = "network"
    settings_type = NetworkSettings

    def settings_from(self, given: Iterable[Settings]) -> NetworkSettings:
        return replace(super().settings_from(given), kind=self.code)

    def trial(
        self, seen: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
    ) -> FloatArray:
        from engine.networks.trials import trial_errors

        return trial_errors(seen, validation_start, settings, progress)

    def search(
        self,
        seen: Signals,
        validation_start: int,
        settings: NetworkSettings,
        progress: Progress,
        start: Start,
    ) -> NetworkFit:
        from engine.networks.train import search

        return search(seen, validation_start, settings, progress)

    def refit(self, fit: NetworkFit, signals: Signals, progress: Progress) -> Model[Network]:
        from engine.networks.train import refit

        return refit(fit, signals, progress)

    def describe(self, fit: NetworkFit, delivered: Model[Network]) -> Description:
        nodes = max(member.nodes for member in delivered.members)
        return Description(nodes, pruning=fit.pruning, pruning_test=fit.settings.pruning.value)


class DeepKind(ModelKind[NetworkSettings, DeepFit, Model[DeepNetwork]]):
    noun = "network"
    settings_type = NetworkSettings

    def settings_from(self, given: Iterable[Settings]) -> NetworkSettings:
        return replace(super().settings_from(given), kind=self.code)

    def trial(
        self, seen: Signals, validation_start: int, settings: NetworkSettings, progress: Progress
    ) -> FloatArray:
        from engine.networks.deep_training import trial_errors

        return trial_errors(seen, validation_start, settings, progress)

    def search(
        self,
        seen: Signals,
        validation_start: int,
        settings: NetworkSettings,
        progress: Progress,
        start: Start,
    ) -> DeepFit:
        from engine.networks.deep_training import search

        return search(seen, validation_start, settings, progress)

    def refit(self, fit: DeepFit, signals: Signals, progress: Progress) -> Model[DeepNetwork]:
        from engine.networks.deep_training import refit

        return refit(fit, signals, progress)

    def instability(self, model: AnyModel, signals: Signals) -> None:
        """Its inputs are bounded, and it reads no past outputs."""

    def describe(self, fit: DeepFit, delivered: Model[DeepNetwork]) -> Description:
        return Description(delivered.members[0].nodes)


class GreyboxKind(ModelKind[GreyboxSettings, Evolution, Model[Equation]]):
    noun = "equation"
    settings_type = GreyboxSettings

    def same_settings(self, first: GreyboxSettings, second: GreyboxSettings, target: str) -> bool:
        return first.posed_for(target) == second.posed_for(target)

    def search(
        self,
        seen: Signals,
        validation_start: int,
        settings: GreyboxSettings,
        progress: Progress,
        start: Start,
    ) -> Evolution:
        from engine.greybox.train import search

        return search(seen, validation_start, settings, progress, start)

    def refit(self, fit: Evolution, signals: Signals, progress: Progress) -> Model[Equation]:
        from engine.greybox.train import refit

        return refit(fit, signals, progress)

    def describe(self, fit: Evolution, delivered: Model[Equation]) -> Description:
        return Description(equation=delivered.members[0])


class PointsKind(ModelKind[PointsSettings, PointsFit, Model[Process]]):
    """For a table of test points, which has no periods: the search leaves each of the runs out in turn."""

    noun = "process"
    settings_type = PointsSettings

    def search(
        self, seen: Signals, validation_start: int, settings: PointsSettings, progress: Progress, start: Start
    ) -> PointsFit:
        from engine.points.train import search

        return search(seen, settings, progress)

    def refit(self, fit: PointsFit, signals: Signals, progress: Progress) -> Model[Process]:
        return fit.search.model

    def describe(self, fit: PointsFit, delivered: Model[Process]) -> Description:
        return Description()


class BlendKind(ModelKind[BlendSettings, BlendFit, Model[AnyMember]]):
    noun = "blend"
    settings_type = BlendSettings

    def settings_from(self, given: Iterable[Settings]) -> BlendSettings:
        given = list(given)
        usual = BlendSettings(tuple(KINDS[code].settings_from(given) for code in _USUAL_PARTS))
        return next((one for one in given if isinstance(one, BlendSettings)), usual)

    def same_settings(self, first: BlendSettings, second: BlendSettings, target: str) -> bool:
        kinds = ((kind_for(part), part) for part in first.parts)
        return all(kind.same_settings(part, kind.settings_from(second.parts), target) for kind, part in kinds)

    def search(
        self, seen: Signals, validation_start: int, settings: BlendSettings, progress: Progress, start: Start
    ) -> BlendFit:
        fits = [
            kind_for(part).search(seen, validation_start, part, share, None)
            for part, share in zip(settings.parts, _shared(progress, len(settings.parts)), strict=True)
        ]
        return replace(blend_of(fits, seen.target), settings=settings)

    def refit(self, fit: BlendFit, signals: Signals, progress: Progress) -> Model[AnyMember]:
        parts = zip(fit.parts, _shared(progress, len(fit.parts)), strict=True)
        models = [kind_for(part.settings).refit(part, signals, share) for part, share in parts]
        if any(model is part.search.model for model, part in zip(models, fit.parts, strict=True)):
            return fit.search.model
        return joined(models, fit.shares)

    def describe(self, fit: BlendFit, delivered: Model[AnyMember]) -> Description:
        networks = (member for member in delivered.members if not isinstance(member, Equation))
        return Description(max((network.nodes for network in networks), default=0))


def _shared(progress: Progress, count: int) -> list[Progress]:
    return [portion(progress, number / count, (number + 1) / count) for number in range(count)]


AnyKind = ModelKind[Any, Any, Any]

# In the order in which `best` hands them out: the slow ones early, so that the cores finish together.
_ENTRIES: tuple[AnyKind, ...] = (
    NetworkKind(Kind.LINEAR, "Linear", effort=0.05, rank=0),
    DeepKind(Kind.DEEP, "Deep", effort=0.15, rank=5),
    NetworkKind(Kind.RECURRENT, "Recurrent", effort=0.25, rank=3, needs_dynamics=True),
    GreyboxKind(Kind.GREYBOX, "Grey box", effort=0.25, rank=1),
    NetworkKind(Kind.FEEDFORWARD, "Feedforward", effort=0.1, rank=2),
    NetworkKind(Kind.NARX, "NARX", effort=0.15, rank=4, needs_dynamics=True),
    BlendKind(Kind.BLEND, "Blend", effort=0.0, rank=6),
    PointsKind(Kind.GAUSSIAN, "Gaussian process", effort=0.0, rank=0),
)
KINDS = {kind.code: kind for kind in _ENTRIES}
_USUAL_PARTS = (Kind.LINEAR, Kind.FEEDFORWARD, Kind.RECURRENT, Kind.GREYBOX)
"""Of a blend that is asked for by name. `best` blends whatever it has trained."""


def kind_for(settings: Settings) -> AnyKind:
    """The kind that these settings train."""
    return next(kind for kind in KINDS.values() if kind.settings_from([settings]) == settings)


def residuals_less_drift(fits: Sequence[Fit], target: FloatArray) -> FloatArray:
    """(fits, rows), on the rows before the test period for which all of them have a held-out prediction.

    Drift is discounted, or it would favour whichever fit happens to err along with it.
    """
    rows = sampled(np.flatnonzero(np.isfinite(target[: len(fits[0].search.held_out)])), _JUDGED_ROWS)
    residuals = target[rows] - np.array([fit.search.held_out[rows] for fit in fits])
    return less_drift(residuals[:, np.isfinite(residuals).all(axis=0)])


def blend_of(fits: Sequence[PartFit], target: FloatArray) -> BlendFit:
    """The blend of these fits that validates best, its largest part first."""
    weights = blend_shares(residuals_less_drift(fits, target))
    kept = [place for place in np.argsort(-weights, kind="stable") if weights[place]]
    parts, shares = tuple(fits[place] for place in kept), tuple(weights[kept].tolist())
    models: list[Model[AnyMember]] = [part.search.model for part in parts]
    made_of = (f"{share:.0%} {KINDS[model.kind].label}" for model, share in zip(models, shares, strict=True))
    held_out = np.dot(shares, [part.search.held_out for part in parts])
    search = Search(joined(models, shares), held_out, (f"The blend is {listed(made_of)}.",))
    return BlendFit(search, BlendSettings(tuple(part.settings for part in parts)), parts, shares)
