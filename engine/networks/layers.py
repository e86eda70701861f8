"""The weights of one hidden layer of tanh nodes and a direct linear path, on scaled columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Layers:
    """`direct · x + output · tanh(hidden @ x)`. Column 0 of x is the constant 1, which carries the biases."""

    hidden: FloatArray
    output: FloatArray
    direct: FloatArray

    @classmethod
    def linear(cls, direct: FloatArray) -> Self:
        return cls(np.empty((0, len(direct))), np.empty(0), direct)

    @classmethod
    def from_vector(cls, vector: FloatArray, width: int) -> Self:
        nodes = (len(vector) - width) // (width + 1)
        return cls(
            vector[: nodes * width].reshape(nodes, width), vector[nodes * width : -width], vector[-width:]
        )

    @property
    def nodes(self) -> int:
        return len(self.output)

    @property
    def size(self) -> int:
        return self.hidden.size + self.output.size + self.direct.size

    def vector(self) -> FloatArray:
        return np.concatenate([self.hidden.ravel(), self.output, self.direct])

    def respond(self, columns: FloatArray) -> FloatArray:
        """The output for (width, rows) columns."""
        return self.direct @ columns + self.output @ np.tanh(self.hidden @ columns)
