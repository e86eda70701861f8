"""The experts, their judgments and the choices of method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from math import isclose, isfinite

from engine.audit.ahp.conventions import Merging, Method, RandomIndex
from engine.audit.ahp.matrix import blank_matrix
from engine.audit.index import Group
from engine.core.arrays import FloatArray
from engine.core.errors import InputError
from engine.importing.dataset import name_key


@dataclass(frozen=True)
class Judgment:
    """The item with key `a` is `value` times as important as the one with key `b`.

    It applies whenever the two are siblings in the index system, and lies idle otherwise.
    """

    a: str
    b: str
    value: float
    original: float | None = None
    """The expert's first answer, where a suggested repair has replaced it."""

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.a, self.b))

    def reversed(self) -> "Judgment":
        return Judgment(self.b, self.a, 1 / self.value, self.original and 1 / self.original)


@dataclass(frozen=True)
class Expert:
    name: str
    weight: float = 1.0
    """The expert's say, relative to the others'. With 0 the judgments are kept but do not count."""
    judgments: tuple[Judgment, ...] = ()
    source: str = ""
    """The name of the file that the judgments came from, if any."""

    def judgment(self, a: str, b: str) -> Judgment | None:
        """The judgment on this pair, turned so that it compares `a` with `b`."""
        mirrored = self._by_pair.get((b, a))
        return mirrored.reversed() if mirrored else self._by_pair.get((a, b))

    @cached_property
    def _by_pair(self) -> dict[tuple[str, str], Judgment]:
        return {(judgment.a, judgment.b): judgment for judgment in self.judgments}

    def judgments_in(self, group: Group) -> list[Judgment]:
        return [self._by_pair[pair] for pair in permutations(group.keys, 2) if pair in self._by_pair]

    def matrix(self, group: Group) -> FloatArray:
        matrix, place = blank_matrix(len(group.items)), {key: at for at, key in enumerate(group.keys)}
        for judgment in self.judgments_in(group):
            row, column = place[judgment.a], place[judgment.b]
            matrix[row, column], matrix[column, row] = judgment.value, 1 / judgment.value
        return matrix

    def with_answer(self, a: str, b: str, value: float | None, *, repair: bool = False) -> "Expert":
        """With the pair judged, or blank for None. Once repaired, a pair keeps its first answer."""
        pair = (a, b), (b, a)
        others = tuple(judgment for judgment in self.judgments if (judgment.a, judgment.b) not in pair)
        if value is None:
            return replace(self, judgments=others)
        old = self.judgment(a, b)
        original = None if old is None else old.original or (old.value if repair else None)
        if original is not None and isclose(original, value):
            original = None
        return replace(self, judgments=(*others, Judgment(a, b, value, original)))


@dataclass(frozen=True)
class Panel:
    experts: tuple[Expert, ...] = ()
    method: Method = Method.EIGENVECTOR
    random_index: RandomIndex = RandomIndex.SAATY_1980
    merging: Merging = Merging.JUDGMENTS
    simulated: bool = False

    def find(self, name: str) -> Expert | None:
        return next((expert for expert in self.experts if name_key(expert.name) == name_key(name)), None)

    def with_experts(self, experts: Iterable[Expert]) -> "Panel":
        panel = replace(self, experts=tuple(experts))
        for position, expert in enumerate(panel.experts):
            if not expert.name.strip():
                raise InputError("Every expert needs a name.")
            if name_key(expert.name) in (name_key(other.name) for other in panel.experts[:position]):
                raise InputError(f"There is already an expert called '{expert.name}'. Choose another name.")
            if not (isfinite(expert.weight) and expert.weight >= 0):
                raise InputError(f"The weight of '{expert.name}' is {expert.weight:g}. Give zero or more.")
        return replace(panel, simulated=self.simulated and bool(panel.experts))

    def with_expert(self, expert: Expert) -> "Panel":
        """With `expert` in place of the one of that name, or as a new last one."""
        old = self.find(expert.name)
        if old is None:
            return self.with_experts((*self.experts, expert))
        return self.with_experts(expert if other is old else other for other in self.experts)
