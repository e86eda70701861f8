"""A simulated panel of experts, for the example project."""

from itertools import combinations

import numpy as np

from engine.audit.ahp.panel import Expert, Panel
from engine.audit.ahp.repair import repairs
from engine.audit.ahp.scale import nearest_on_scale
from engine.audit.index import Group, IndexSystem

_NAMES = ("Expert A", "Expert B", "Expert C")
# Standard deviations, in natural logarithms of importance.
_TASTE = 0.3
_SLIP = 0.3
_CRITERIA_IN_TURN = (3.0, 1.5, 1.5, 4.0, 1.5, 1.0, 2.0)


def simulated_panel(index: IndexSystem, seed: int = 0) -> Panel:
    """Experts who share a view, differ in taste, slip now and then, and accept the suggested repairs."""
    random = np.random.default_rng(seed)
    experts = [Expert(name) for name in _NAMES]
    for group in index.groups:
        size = len(group.items)
        shared = np.log(np.linspace(3, 1, size) if group.key else np.resize(_CRITERIA_IN_TURN, size))
        for position, expert in enumerate(experts):
            own = shared + random.normal(0, _TASTE, size)
            for i, j in combinations(range(size), 2):
                value = nearest_on_scale(np.exp(own[i] - own[j] + random.normal(0, _SLIP)))
                expert = expert.with_answer(group.keys[i], group.keys[j], value)
            experts[position] = _repaired(expert, group)
    return Panel(tuple(experts), simulated=True)


def _repaired(expert: Expert, group: Group) -> Expert:
    while found := repairs(expert.matrix(group), most=1):
        a, b = group.keys[found[0].row], group.keys[found[0].column]
        expert = expert.with_answer(a, b, found[0].value, repair=True)
    return expert
