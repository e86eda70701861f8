import numpy as np
import pytest

from engine.models.stability import instability
from tests.engine.models.laws import model_of
from tests.support import make_signals

WAVE = np.sin(np.arange(300) / 20)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda u, y: 0.5 * y + 0.5 * u, None),
        (lambda u, y: 0.998 * y + 0.002 * u, None),
        (lambda u, y: 1.05 * y - 0.05 * u, "drifts far"),
        (lambda u, y: y * np.nan, "not finite"),
        (lambda u, y: np.where(y > 0.9, y, u), "does not settle"),
        (lambda u, y: u + np.clip(-1.5 * (y - u), -0.2, 0.2), "does not settle"),
    ],
    ids=["quick", "very slow", "runs away", "not a number", "latches", "swings"],
)
def test_names_what_is_wrong(step, reason):
    found = instability(model_of(step), make_signals(WAVE, WAVE))
    assert found is None if reason is None else reason in found
