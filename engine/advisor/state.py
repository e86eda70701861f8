"""What a project keeps for the advisor: its settings, its results, and the log of decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from engine.advisor.case import Case
from engine.advisor.monitoring.monitor import Monitoring
from engine.advisor.optimisation.advice import Advice
from engine.advisor.proof import Proof
from engine.advisor.savings import Savings
from engine.advisor.settings import AdvisorSettings
from engine.advisor.tuning.curves import Curves
from engine.advisor.tuning.evaluation import TuningDay, day_fingerprint, with_tests
from engine.advisor.tuning.plan import Plan
from engine.advisor.tuning.settings import TuningSettings
from engine.core.errors import InputError
from engine.core.table import Column, Kind, ResultTable
from engine.core.text import figure
from engine.data.plant import PlantData
from engine.data.treatment import target_location
from engine.effects.unit import unit_of
from engine.importing.dataset import Dataset
from engine.plant.tag import Location
from engine.plant.timeline import position_text
from engine.study.study import Study

Result = Monitoring | Advice | Savings | Proof | Plan | TuningDay | Curves


@dataclass(frozen=True)
class LogEntry:
    """Kept as words, so that it still reads the same when the model and the data are long gone."""

    logged: str
    moment: str
    accepted: bool
    moves: str
    cut: float
    note: str
    steps: int = 0


def log_table(entries: Sequence[LogEntry]) -> ResultTable:
    columns = (
        Column("logged", "Logged"),
        Column("moment", "Advice for"),
        Column("decision", "Decision"),
        Column("steps", "Steps", Kind.COUNT),
        Column("cut", "Expected cut", Kind.NUMBER),
        Column("moves", "Moves in all"),
        Column("note", "Note"),
    )
    rows = (
        vars(each) | {"decision": "Accepted" if each.accepted else "Declined", "steps": each.steps or None}
        for each in entries
    )
    return ResultTable(columns, list(rows))


def log_entry(advice: Advice, accepted: bool, note: str, at: datetime) -> LogEntry:
    moves = "; ".join(f"{move.tag} {figure(move.start, 3)} → {figure(move.end)}" for move in advice.moves)
    moment = position_text(advice.position, advice.time_axis)
    return LogEntry(
        f"{at:%Y-%m-%d %H:%M}", moment, accepted, moves, advice.cut, note.strip(), len(advice.tasks)
    )


@dataclass(frozen=True, eq=False)
class AdvisorState:
    settings: AdvisorSettings = field(default_factory=AdvisorSettings)
    monitoring: Monitoring | None = None
    advice: Advice | None = None
    curves: Curves | None = None
    savings: Savings | None = None
    proof: Proof | None = None
    log: tuple[LogEntry, ...] = ()
    tuning: TuningSettings = field(default_factory=TuningSettings)
    plan: Plan | None = None
    tests: tuple[TuningDay, ...] = ()

    def case(self, plant: PlantData | None, study: Study, files: Dataset | None = None) -> Case:
        """On the record, or on `files` that are not to join it. Raises an `InputError` without a model."""
        if plant is None:
            raise InputError("The project holds no plant data. Import an export and train a model first.")
        watched = plant.dataset if files is None else files
        location = target_location(plant.recipe) or Location.STACK
        unit = with_tests(unit_of(plant, study), self.tests)
        if unit.points:
            # Runs are told by their number, since several may share a date.
            watched = replace(watched, time=None)
        return Case(
            unit, plant.dataset, watched, self.settings, location, plant.recipe, plant.permit, plant.reporting
        )


def out_of_date(result: Result, case: Case | None, tuning: TuningSettings | None = None) -> bool:
    """Whether the models, the data or the settings have changed since the result was worked out."""
    return case is None or result.fingerprint != fingerprint_of(result, case, tuning or TuningSettings())


def fingerprint_of(result: Result, case: Case, tuning: TuningSettings) -> str:
    """The one that a result of this kind would get today."""
    match result:
        case Monitoring():
            return case.monitoring_fingerprint
        case Advice():
            return case.advice_fingerprint
        case Proof():
            return case.proof_fingerprint
        case Savings():
            return case.savings_fingerprint
        case Plan():
            return tuning.plan_fingerprint(case)
        case TuningDay():
            return day_fingerprint(case)
        case Curves():
            return tuning.curves_fingerprint(case)
