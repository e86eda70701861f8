"""Array types that a project can save, and small operations on rows."""

from dataclasses import dataclass
from typing import Annotated, Any, Protocol

import numpy as np
from numpy.typing import NDArray


class ArrayStore(Protocol):
    """Keeps arrays beside the JSON that refers to them by name."""

    def put(self, array: NDArray[Any]) -> str: ...

    def get(self, name: str) -> NDArray[Any]: ...


@dataclass(frozen=True)
class _Stored:
    """Makes pydantic exchange an array for its name in the `ArrayStore` that is given as context."""

    dtype: str

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def load(name: str, info: Any) -> Any:
            array = info.context.get(name)
            if array.dtype != self.dtype:
                raise ValueError(f"array {name} holds {array.dtype}, not {self.dtype}")
            return array

        def save(array: Any, info: Any) -> Any:
            return info.context.put(np.asarray(array, self.dtype))

        return core_schema.with_info_after_validator_function(
            load,
            core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(save, info_arg=True),
        )


FloatArray = Annotated[NDArray[np.float64], _Stored("float64")]
IntArray = Annotated[NDArray[np.int64], _Stored("int64")]
ByteArray = Annotated[NDArray[np.uint8], _Stored("uint8")]
BoolArray = Annotated[NDArray[np.bool_], _Stored("bool")]
TimeArray = Annotated[NDArray[np.datetime64], _Stored("datetime64[ms]")]


def true_runs(mask: BoolArray) -> tuple[IntArray, IntArray]:
    """The first row, and the row after the last, of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def run_bounds(begins: BoolArray) -> tuple[IntArray, IntArray]:
    """For each row, the first row of its run and the row after the last."""
    starts = np.flatnonzero(begins)
    run = np.cumsum(begins) - 1
    return starts[run], np.append(starts[1:], len(begins))[run]


def latest(marked: BoolArray, otherwise: int = 0) -> IntArray:
    """For each row, the last marked one up to it; `otherwise`, which is 0 or less, where there is none."""
    return np.maximum.accumulate(np.where(marked, np.arange(len(marked)), otherwise))


def sampled(values: NDArray[Any], most: int = 20_000) -> NDArray[Any]:
    """At most so many evenly spaced rows. The default is ample for a quantile or a correlation."""
    return values[:: 1 + len(values) // most]


def block_means(values: FloatArray, size: int) -> FloatArray:
    """The mean of each `size` rows, column by column; NaN for a block with under half of its values."""
    starts = np.arange(0, len(values), size)
    present = np.isfinite(values)
    counts = np.add.reduceat(present, starts, dtype=np.int64)
    sums = np.add.reduceat(np.where(present, values, 0), starts)
    return np.asarray(sums / np.where(2 * counts >= size, counts, np.nan))
