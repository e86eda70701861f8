"""A network reduced to what a diagram shows: one source for each input, whatever its delays."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.lags import Lag
from engine.models.model import Member
from engine.networks.network import Network


@dataclass(frozen=True, eq=False)
class Wiring:
    """Signed strengths, the largest of each layer being 1 in size.

    The sources are the inputs in `delays`, and then the past outputs of a network that reads them. `hidden`
    is (nodes, sources). `output` has an entry for each node, and `direct` one for each source.
    """

    delays: dict[int, tuple[int, ...]]
    order: int
    hidden: FloatArray
    output: FloatArray
    direct: FloatArray


def dead_times(member: Member) -> tuple[Lag, ...]:
    """Its lags without the means in its ratios. An input that only a ratio reads has that ratio's delay."""
    own = member.own_lags if isinstance(member, Network) else member.lags
    timed = {lag.input for lag in own}
    return (*own, *sorted({Lag(lag.input, lag.delay) for lag in member.lags if lag.input not in timed}))


def delays_by_input(network: Network) -> dict[int, tuple[int, ...]]:
    lags = dead_times(network)
    inputs = sorted({lag.input for lag in lags})
    return {column: tuple(lag.delay for lag in lags if lag.input == column) for column in inputs}


def wiring_of(network: Network) -> Wiring:
    """A source's strength is the sum of its weights: what it does when it is held."""
    delays, layers, lags = delays_by_input(network), network.layers, network.own_lags
    sources = np.zeros((len(layers.direct), len(delays) + bool(network.order)))
    sources[np.arange(len(lags)) + 1, [list(delays).index(lag.input) for lag in lags]] = 1
    for place, ratio in enumerate(network.ratios, len(lags) + 1):
        sources[place, [list(delays).index(lag.input) for lag in ratio.above]] = 1 / len(ratio.above)
    if network.order:
        # The further columns are changes of the output, which vanish when it is held.
        sources[-network.order, -1] = 1
    hidden, direct = layers.hidden @ sources, layers.direct @ sources
    # The past output's own weight is near 1 in a slow plant, and would dwarf the rest.
    largest = np.abs(np.append(layers.output, direct[: len(delays)])).max() or 1.0
    return Wiring(
        delays,
        network.order,
        hidden / (np.abs(hidden).max(initial=0) or 1.0),
        layers.output / largest,
        np.clip(direct / largest, -1, 1),
    )
