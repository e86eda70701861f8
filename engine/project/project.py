"""The project: one immutable value that holds all of a user's work, and shares its arrays between edits."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from engine.advisor.state import AdvisorState
from engine.audit.audit import Audit
from engine.core.errors import InputError
from engine.core.fingerprint import NOT_FINGERPRINTED
from engine.core.text import counted, listed, quoted
from engine.data.log import Log, LogEntry
from engine.data.plant import PlantData
from engine.plant.titles import retitled
from engine.project.folder import Folder
from engine.study.study import Study
from engine.study.trained import TrainedModel


@dataclass(frozen=True, eq=False)
class PlantUnit:
    """One generating unit of the station, with its own data, permit, models and advice.

    `name` is for people, and may be changed. `mark` is what exports call the unit. `key` tells it from the
    project's other units for as long as it is there.
    """

    data: PlantData | None = None
    study: Study = field(default_factory=Study)
    advisor: AdvisorState = field(default_factory=AdvisorState)
    name: str = ""
    mark: str = ""
    key: int = 0
    log_entries: tuple[LogEntry, ...] = ()

    @property
    def plant(self) -> PlantData:
        """The plant data, for work that cannot be done without it."""
        if self.data is None:
            raise InputError("The project holds no plant data. Import an export in the Data tab first.")
        return self.data

    @cached_property
    def log(self) -> Log:
        return Log(self.plant, self.log_entries)

    @property
    def title(self) -> str:
        """The name, or for a project's only unit, which needs none, its files."""
        return self.name or listed(self.data.summary.files if self.data else (), 2) or "The unit"

    def with_titles(self) -> Self:
        """With the tags in models and advice titled as they are in the data."""
        tags = self.data.recipe.tags if self.data else ()
        return replace(self, study=retitled(self.study, tags), advisor=retitled(self.advisor, tags))


@dataclass(frozen=True, eq=False)
class Project:
    """`data`, `study` and `advisor` are those of the `selected` unit, which edits apply to."""

    units: tuple[PlantUnit, ...] = field(default_factory=lambda: (PlantUnit(),))
    selected: int = 0
    audit: Audit = field(default_factory=Audit)
    folder: Folder | None = None
    seen: tuple[str, ...] = field(default=(), metadata=NOT_FINGERPRINTED, kw_only=True)
    """The revisions of the files that it was read from or saved to, which it may replace. It is not saved."""

    def __post_init__(self) -> None:
        if not 0 <= self.selected < len(self.units):
            raise ValueError(f"there is no unit {self.selected}")

    @property
    def unit(self) -> PlantUnit:
        return self.units[self.selected]

    @property
    def data(self) -> PlantData | None:
        return self.unit.data

    @property
    def study(self) -> Study:
        return self.unit.study

    @property
    def advisor(self) -> AdvisorState:
        return self.unit.advisor

    @property
    def plants(self) -> list[PlantData]:
        """Of all the units that have data."""
        return [unit.data for unit in self.units if unit.data]

    @property
    def period(self) -> tuple[float, float] | None:
        """The station's reporting period, which spans those of its units. None is all the data."""
        periods = [period for plant in self.plants if (period := plant.reporting.period)]
        if not periods or len(periods) < len(self.plants):
            return None
        return min(start for start, _ in periods), max(end for _, end in periods)

    def __repr__(self) -> str:
        parts = []
        if self.units[1:]:
            parts.append(f"the units {quoted(unit.title for unit in self.units)}")
        elif self.data is not None:
            dataset = self.data.dataset
            parts.append(f"{counted(len(dataset), 'row')} of {counted(len(dataset.columns), 'tag')}")
        if models := sum(len(unit.study.models) for unit in self.units):
            parts.append(counted(models, "model"))
        if not self.audit.is_empty:
            parts.append(f"an audit of {counted(len(self.audit.plants), 'plant')}")
        return f"<Project: {', '.join(parts) or 'empty'}>"

    @property
    def plant(self) -> PlantData:
        return self.unit.plant

    @property
    def log(self) -> Log:
        return self.unit.log

    def model(self, name: str | None = None) -> TrainedModel:
        """The model of that name, or else the one that is chosen for the target."""
        target = self.data.recipe.target if self.data else None
        if model := self.study.named(name) if name else self.study.chosen_for(target):
            return model
        wanted = f" of '{target}'" if target else ""
        raise InputError(
            f"The project has no chosen model{wanted}. Train one in the Compare tab, or with 'fluewise fit'."
        )

    def selecting(self, place: int) -> Self:
        return self if place == self.selected else replace(self, selected=place)

    def having_seen(self, other: "Project") -> Self:
        """As one that may replace the files that `other` may."""
        return replace(self, seen=other.seen)

    def place_of(self, key: int) -> int | None:
        """Where the unit with this key stands now; None once it is removed."""
        return next((place for place, unit in enumerate(self.units) if unit.key == key), None)

    def with_unit(self, **changes: Any) -> Self:
        """With other values for fields of the selected unit."""
        return self.with_unit_at(self.selected, replace(self.unit, **changes))

    def with_unit_at(self, place: int, unit: PlantUnit) -> Self:
        return replace(self, units=(*self.units[:place], unit, *self.units[place + 1 :]))

    def with_data(self, change: Callable[[PlantData], PlantData]) -> Self:
        changed = self.with_unit(data=change(self.plant))
        before, after = ([tag.title for tag in each.plant.recipe.tags] for each in (self, changed))
        return changed if before == after else self.with_unit_at(self.selected, changed.unit.with_titles())

    def with_period(self, period: tuple[float, float] | None) -> Self:
        """With this reporting period in every unit."""
        units = (
            replace(unit, data=replace(data, reporting=replace(data.reporting, period=period)))
            if (data := unit.data)
            else unit
            for unit in self.units
        )
        return replace(self, units=tuple(units))

    def with_entry(self, entry: LogEntry) -> Self:
        """With this entry in the log, in place of its earlier wording."""
        return self.with_unit(log_entries=self.log.with_entry(entry))

    def without_entry(self, entry: LogEntry) -> Self:
        return self.with_unit(log_entries=tuple(each for each in self.log.saved if each.key != entry.key))

    def with_study(self, change: Callable[[Study], Study]) -> Self:
        return self.with_unit(study=change(self.study))

    def with_advisor(self, change: Callable[[AdvisorState], AdvisorState]) -> Self:
        return self.with_unit(advisor=change(self.advisor))

    def with_audit(self, change: Callable[[Audit], Audit]) -> Self:
        return replace(self, audit=change(self.audit))
