"""Which model to keep, judged on the same held-out rows before the test period, and why."""

from collections.abc import Sequence

import numpy as np

from engine.evaluation.metrics import contrast
from engine.models.model import Kind
from engine.study.kinds import KINDS, residuals_less_drift
from engine.study.trained import TrainedModel

NEGLIGIBLE = 0.01  # A smaller gain is not worth a more elaborate model, however sure it is.
SIZEABLE = 0.05  # A difference in error that counts without a test of significance.


def choose(models: Sequence[TrainedModel]) -> tuple[int, str]:
    """The position of the model to keep, and the reason. The models must be of the same data.

    Of the single kinds, it is the simplest that is as good as any. The lowest of several noisy errors is
    often luck, though, so a blend is kept unless that one is clearly better.
    """
    stable = [model for model in models if model.instability is None]
    stable.sort(key=lambda model: KINDS[model.kind].rank)
    first = stable[0]
    found = residuals_less_drift([model.fit for model in stable], first.signals.target)
    if len(stable) == 1 or not found.size:
        return models.index(first), "There is no other stable model to set it against."
    errors = dict(zip(stable, np.abs(found).mean(axis=1), strict=True))
    singles = [model for model in stable if model.kind is not Kind.BLEND] or stable
    least = min(errors[model] for model in singles)
    winner = next(model for model in singles if errors[model] <= (1 + NEGLIGIBLE) * least)
    if blend := min(
        (model for model in stable if model not in singles), key=errors.__getitem__, default=None
    ):
        lead = contrast(found[stable.index(blend)], found[stable.index(winner)])
        if lead.gain < (NEGLIGIBLE if lead.clear else SIZEABLE):
            winner = blend
    rival = min((model for model in stable if model is not winner), key=errors.__getitem__)
    return models.index(winner), _reason(winner, rival, errors[winner], errors[rival])


def _reason(winner: TrainedModel, rival: TrainedModel, error: float, rival_error: float) -> str:
    if error <= rival_error:
        ahead = 1 - error / (rival_error or 1)
        return f"'{winner.name}' validates best: it follows changes {ahead:.1%} better than '{rival.name}'."
    if winner.kind is Kind.BLEND:
        cause = "so slight a lead may be luck, and a blend is the steadier on new data"
    else:
        cause = "it is the simpler, and all but as good"
    behind = 1 - rival_error / error
    return f"'{winner.name}' validates {behind:.1%} behind '{rival.name}', but wins because {cause}."
