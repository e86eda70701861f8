"""The log of advice that was accepted or declined."""

from dataclasses import dataclass
from datetime import datetime

from engine.advisor.optimising.advice import Advice
from engine.core.text import figure
from engine.data.timeline import position_text

HEADERS = ("Logged", "Advice for", "Decision", "Moves", "Expected cut", "Note")


@dataclass(frozen=True)
class Entry:
    """Kept as words, so that it still reads the same when the model and the data are long gone."""

    logged: str
    moment: str
    accepted: bool
    moves: str
    cut: float
    note: str

    @property
    def row(self) -> tuple[str | float, ...]:
        decision = "Accepted" if self.accepted else "Declined"
        return self.logged, self.moment, decision, self.moves, float(f"{self.cut:.3g}"), self.note


def log_entry(advice: Advice, accepted: bool, note: str, at: datetime) -> Entry:
    moves = "; ".join(f"{task.tag} {figure(task.start, 3)} → {figure(task.end)}" for task in advice.tasks)
    moment = position_text(advice.position, advice.time_axis)
    return Entry(f"{at:%Y-%m-%d %H:%M}", moment, accepted, moves, advice.cut, note.strip())
