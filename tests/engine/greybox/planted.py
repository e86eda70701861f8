"""Data made from a known equation, for the grey box's tests and benchmarks."""

import numpy as np
from scipy.signal import lfilter

from engine.data.signals import Signals
from engine.plant.tag import Quantity, Role, Tag

TAGS = (
    Tag("Load", "MW", quantity=Quantity.LOAD),
    Tag("Furnace temperature", "°C", quantity=Quantity.TEMPERATURE),
    Tag("O2", "%", quantity=Quantity.OXYGEN),
    Tag("Damper", "%", quantity=Quantity.DAMPER),
    Tag("Burner tilt", "deg", quantity=Quantity.TILT),
    Tag("Feedwater temperature", "°C", quantity=Quantity.TEMPERATURE),
    Tag("Ambient temperature", "°C", quantity=Quantity.AMBIENT_TEMPERATURE),
    Tag("Spray flow", "t/h", quantity=Quantity.FLOW),
    Tag("Furnace draught", "Pa", quantity=Quantity.PRESSURE),
)
TARGET = Tag("NOx", "mg/Nm³", quantity=Quantity.NOX, role=Role.TARGET)
TRUE_READS = {("Furnace temperature", 0), ("O2", 0), ("Damper", 7)}
TIME_CONSTANT = 4.0


def smoothed(values, rows):
    pole = np.exp(-1 / rows)
    return values[0] + lfilter([1 - pole], [1, -pole], values - values[0])


def planted(seed, rows=4000, load_range=(0.0, 1.0), noise=5.0):
    """Minute data in which NOx follows, with a lag of four minutes,

        180 + 90 √O₂ exp(−9000 (1/T − 1/1500)) − 1.5 Damper(t − 7).

    Load runs over `load_range` of 300 to 660 MW. It drives the furnace and feedwater temperatures and O₂.
    """
    random = np.random.default_rng(seed)

    def moves(low, high, hold):
        levels = random.uniform(low, high, rows)
        return smoothed(levels[np.cumsum(random.random(rows) < 1 / hold)], 2)

    load = smoothed(moves(*load_range, 60), 6)
    furnace = 1100 + 220 * load + moves(-25, 25, 30)
    oxygen = 4.6 - 1.6 * load + moves(-0.9, 0.9, 25)
    damper = moves(20, 80, 30)
    others = [
        moves(-20, 20, 50),
        220 + 50 * load + moves(-4, 4, 40),
        moves(-8, 15, 200),
        np.maximum(moves(-20, 40, 40), 0),
        moves(-150, 20, 10),
    ]
    thermal = np.sqrt(oxygen) * np.exp(-9000 * (1 / (furnace + 273.15) - 1 / 1500))
    steady = 180 + 90 * thermal - 1.5 * damper[np.maximum(np.arange(rows) - 7, 0)]
    nox = smoothed(steady, TIME_CONSTANT) + random.normal(0, noise, rows)
    inputs = np.column_stack([300 + 360 * load, furnace, oxygen, damper, *others])
    return Signals(TAGS, TARGET, inputs, nox, np.arange(rows) == 0, step_s=60.0)


def reads(equation):
    """The tags and delays that an equation uses."""
    return {(equation.input_tags[lag.input].name, lag.delay) for lag in equation.lags}
