"""From an index system and a panel to the weight of every indicator."""

from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np

from engine.audit.ahp.matrix import (
    MAX_ITEMS,
    Priorities,
    answered_pairs,
    blank_matrix,
    gaps_text,
    priorities,
    unconnected_text,
    winner_text,
)
from engine.audit.ahp.merging import consensus, merged_matrix
from engine.audit.ahp.methods import CONSISTENT_BELOW, Merging
from engine.audit.ahp.panel import Expert, Panel
from engine.audit.index import Group, IndexSystem
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.core.text import listed, quoted


class State(StrEnum):
    """How far a group of siblings has come."""

    EMPTY = "empty"
    SINGLE = "one item"
    TYPED = "typed"
    UNTOUCHED = "untouched"
    UNFINISHED = "unfinished"
    INCONSISTENT = "inconsistent"
    CONSISTENT = "consistent"


@dataclass(frozen=True, eq=False)
class Opinion:
    """One judgment matrix on a group, and its result, which is None until all items are connected."""

    matrix: FloatArray
    result: Priorities | None

    @property
    def answered(self) -> int:
        return len(answered_pairs(self.matrix))

    @property
    def state(self) -> State:
        if self.result is None:
            return State.UNFINISHED if self.answered else State.UNTOUCHED
        if not self.result.consistent:
            return State.INCONSISTENT
        return State.UNFINISHED if self.result.gaps else State.CONSISTENT


@dataclass(frozen=True, eq=False)
class GroupWeights:
    """How one group of siblings shares its whole."""

    group: Group
    state: State
    weights: FloatArray | None = None
    problem: str = ""
    """Why there are no weights."""
    warnings: tuple[str, ...] = ()
    opinions: tuple[tuple[Expert, Opinion], ...] = ()
    """Of the experts who count and have answered."""
    merged: Opinion | None = None
    """Where several experts' judgments were merged into one matrix."""
    consensus: float | None = None

    @property
    def needs_judgments(self) -> bool:
        return self.state is not State.TYPED and 2 <= len(self.group.items) <= MAX_ITEMS

    @property
    def merged_matrix(self) -> FloatArray:
        """The experts' judgments in one matrix, whichever way of merging gives the weights."""
        return _merged(self.opinions) if self.opinions else blank_matrix(len(self.group.items))

    def share(self, position: int) -> float | None:
        return None if self.weights is None else float(self.weights[position])


@dataclass(frozen=True, eq=False)
class Weighting:
    groups: tuple[GroupWeights, ...]
    """In the order of `IndexSystem.groups`."""
    weights: dict[str, float]
    """Each indicator's global weight, by key. Empty while there are problems."""
    method_text: str

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(part.problem for part in self.groups if part.problem)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for part in self.groups for warning in part.warnings)

    @property
    def doubts(self) -> tuple[str, ...]:
        """The inconsistent and unfinished matrices, named briefly enough to stand beside a score."""
        doubtful = (State.INCONSISTENT, State.UNFINISHED)
        return tuple(f"{part.group.name} ({part.state})" for part in self.groups if part.state in doubtful)

    @property
    def summary(self) -> str:
        """The result in a sentence or two."""
        if not self.weights:
            lacking = [part.group.name for part in self.groups if part.problem]
            return f"There are no weights yet. Still to be weighed: {listed(lacking, 3)}."
        top, *below = self.groups
        part = top if len(below) > 1 else below[0]
        text = "" if part.weights is None else winner_text(part.weights, part.group.names, loser=False)
        if self.doubts:
            return f"{text} In doubt: {listed(self.doubts, 3)}."
        return f"{text} All judgments are consistent." if any(p.opinions for p in self.groups) else text

    def require(self) -> dict[str, float]:
        if not self.weights:
            raise InputError(f"There are no weights yet. {self.problems[0]}")
        return self.weights


@lru_cache(maxsize=4)
def weigh(index: IndexSystem, panel: Panel) -> Weighting:
    """An indicator's global weight is its criterion's weight times its own within the criterion."""
    parts = top, *below = tuple(_weigh_group(group, panel) for group in index.groups)
    weights: dict[str, float] = {}
    if top.weights is not None and not any(part.problem for part in below):
        for part, share in zip(below, top.weights, strict=True):
            weights.update(zip(part.group.keys, (share * part.weights).tolist(), strict=True))
    return Weighting(parts, weights, _method_text(panel, parts))


def opinion(matrix: FloatArray, panel: Panel) -> Opinion:
    return Opinion(matrix, priorities(matrix, panel.method, panel.random_index))


def _weigh_group(group: Group, panel: Panel) -> GroupWeights:
    if not group.items:
        problem = f"'{group.name}' has no indicators. Add one, or delete the criterion."
        return GroupWeights(group, State.EMPTY, problem=problem if group.key else "There are no criteria.")
    if len(group.items) == 1:
        return GroupWeights(group, State.SINGLE, np.ones(1))
    experts = [expert for expert in panel.experts if expert.weight > 0 and expert.judgments_in(group)]
    untyped = [item.name for item in group.items if item.weight is None]
    if not untyped:
        return _typed(group, judged=bool(experts))
    lacking = f"{quoted(untyped)} {'has' if len(untyped) == 1 else 'have'} no typed weight"
    partly_typed = len(untyped) < len(group.items)
    if len(group.items) > MAX_ITEMS:
        problem = f"over {MAX_ITEMS} items are too many for one judgment matrix. Split them or type weights"
    elif experts:
        unused = [f"{group.name}: {lacking}, so the typed weights are not used."] if partly_typed else []
        return _judged(group, panel, experts, unused)
    elif partly_typed:
        problem = f"{lacking}, and there are no judgments. Give the missing weights, or judgments"
    else:
        problem = "there are neither judgments nor typed weights. Give one or the other"
    return GroupWeights(group, State.UNTOUCHED, problem=f"{group.name}: {problem}.")


def _typed(group: Group, judged: bool) -> GroupWeights:
    typed = np.array([item.weight for item in group.items], dtype=float)
    if not typed.any():
        return GroupWeights(group, State.TYPED, problem=f"{group.name}: all typed weights are 0. Raise one.")
    unused = (f"{group.name}: the typed weights apply, so the judgments are not used.",) if judged else ()
    return GroupWeights(group, State.TYPED, typed / typed.sum(), warnings=unused)


def _judged(group: Group, panel: Panel, experts: list[Expert], warnings: list[str]) -> GroupWeights:
    opinions = tuple((expert, opinion(expert.matrix(group), panel)) for expert in experts)
    usable = [(own.result.weights, expert.weight) for expert, own in opinions if own.result]
    vectors, shares = [vector for vector, _ in usable], [share for _, share in usable]
    named = [(f"{group.name}, {expert.name}", own) for expert, own in opinions]

    merged = None
    if panel.merging is Merging.JUDGMENTS and len(experts) > 1:
        merged = opinion(_merged(opinions), panel)
        named.append((f"{group.name}, merged", merged))
        weights = merged.result.weights if merged.result else None
    else:
        weights = np.average(vectors, axis=0, weights=shares) if usable else None

    if weights is None:
        name, last = named[-1]
        problem = f"{name}: {unconnected_text(last.matrix, group.names)}"
        return GroupWeights(group, State.UNFINISHED, None, problem, tuple(warnings), opinions, merged)
    warnings += [f"{name}: {fault}" for name, own in named for fault in _faults(own, merged is not None)]
    states = {own.state for _, own in named}
    state = next(
        state for state in (State.INCONSISTENT, State.UNFINISHED, State.CONSISTENT) if state in states
    )
    agreement = consensus(vectors, shares) if len(usable) > 1 else None
    return GroupWeights(group, state, weights, "", tuple(warnings), opinions, merged, agreement)


def _merged(opinions: tuple[tuple[Expert, Opinion], ...]) -> FloatArray:
    return merged_matrix([own.matrix for _, own in opinions], [expert.weight for expert, _ in opinions])


def _faults(own: Opinion, merged: bool) -> list[str]:
    if own.result is None:
        fate = "count only in the merged matrix" if merged else "are left out"
        return [f"the judgments do not connect all items, and {fate}."]
    faults = [gaps_text(own.result)] if own.result.gaps else []
    if not own.result.consistent:
        faults.append(f"inconsistent ({own.result.cr_text}; it should be below {CONSISTENT_BELOW}).")
    return faults


def _method_text(panel: Panel, parts: tuple[GroupWeights, ...]) -> str:
    typed = [part.group.name for part in parts if part.state is State.TYPED]
    if not any(part.opinions for part in parts):
        return "The weights were typed in." if typed else ""
    text = f"Weights by the {panel.method.label.lower()}; CR by the {panel.random_index.label} table."
    if any(len(part.opinions) > 1 for part in parts):
        text += f" Experts are merged by the {panel.merging.label.lower()}."
    return f"{text} The weights under {quoted(typed)} were typed in." if typed else text
