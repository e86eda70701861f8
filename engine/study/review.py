"""How the models did on the rows since their last decision, and what to do about it."""

from dataclasses import dataclass
from enum import StrEnum

from engine.evaluation.metrics import Errors
from engine.study.correction import Change


class Action(StrEnum):
    """From the least to the most work."""

    KEEP = "keep"
    RECALIBRATE = "recalibrate"
    RETRAIN = "retrain"


@dataclass(frozen=True)
class Score:
    """A model's free run on the new rows. `dates` are of its own data, and `usual_mae` its test's error.

    `tracked_mae` and `tracked_width`, of the 90% interval, are with the analyser read as it comes.
    """

    name: str
    target: str
    dates: str
    errors: Errors
    usual_mae: float
    note: str = ""
    tracked_mae: float | None = None
    tracked_width: float | None = None


@dataclass(frozen=True)
class Decision:
    """On the chosen model of one tag, which `model` identifies by the fingerprint of its delivered fit."""

    target: str
    model: str
    action: Action
    reason: str
    change: Change | None = None


@dataclass(frozen=True)
class Review:
    """The judged rows run from position `start` to `end`, in the data set whose fingerprint is `data`.

    `outcome` is written once the action is taken.
    """

    start: float
    end: float
    period: str
    rows: int
    data: str
    scores: tuple[Score, ...] = ()
    decisions: tuple[Decision, ...] = ()
    notes: tuple[str, ...] = ()
    outcome: str = ""

    @property
    def action(self) -> Action | None:
        """The most that any tag's model needs; None without a model."""
        return max((each.action for each in self.decisions), key=list(Action).index, default=None)

    @property
    def changed(self) -> str | None:
        """The date of the change for which that action is advised."""
        found = (each.change for each in self.decisions if each.action is self.action)
        return next((change.date for change in found if change), None)

    @property
    def reason(self) -> str:
        told = [each.reason for each in self.decisions[:1]]
        others = [each for each in self.decisions[1:] if each.action is not Action.KEEP]
        leading = [
            each.reason for each in others if each.action is self.action is not self.decisions[0].action
        ]
        told = [*leading, *told, *(each.reason for each in others if each.reason not in leading)]
        return " ".join(told) or "There is no model to check yet."
