"""The memory that kernels work on, and the check that they stay inside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

_LINE_BYTES = 64
# Tables hold offsets in 32 bits.
MAX_ELEMENTS = 2**31 - 1


class OutOfBounds(Exception):
    """A plan would reach outside a buffer. That is the planner's fault, and nothing is run."""


class Buffer:
    """Given an array, it lasts. Otherwise it shares memory, from its first use to its last."""

    def __init__(self, size: int, array: Array | None = None) -> None:
        if not 0 < size <= MAX_ELEMENTS:
            raise OutOfBounds(f"a buffer of {size:,} numbers")
        self.size, self.array = size, array

    @property
    def contents(self) -> Array:
        assert self.array is not None, "only a lasting buffer can be read between steps"
        return self.array

    @classmethod
    def lasting(cls, size: int, dtype: Any = np.float32) -> Buffer:
        return cls(size, aligned_zeros(size, dtype))

    @classmethod
    def holding(cls, values: ArrayLike) -> Buffer:
        array = np.array(values, np.float32).ravel()
        return cls(len(array), array)

    def reach(self, *offsets: ArrayLike, width: int = 1) -> Reach:
        """The only way to hand a buffer to a kernel.

        The kernel adds one offset from each of `offsets`, and touches `width` numbers there.
        """
        tables = [np.asarray(each) for each in offsets]
        if all(table.size for table in tables):
            low = sum(int(table.min()) for table in tables)
            high = sum(int(table.max()) for table in tables) + width
            if low < 0 or high > self.size:
                raise OutOfBounds(f"offsets {low:,} to {high:,} in a buffer of {self.size:,}")
        return Reach(self)


@dataclass(frozen=True)
class Reach:
    buffer: Buffer


def aligned_zeros(size: int, dtype: Any = np.float32) -> Array:
    length = size * np.dtype(dtype).itemsize
    block = np.zeros(length + _LINE_BYTES, np.uint8)
    start = -block.ctypes.data % _LINE_BYTES
    return np.asarray(block[start : start + length].view(dtype))


def grid(*axes: tuple[int, int]) -> Array:
    """The offset of every place along axes that are each a count and a stride, the last fastest."""
    return outer_sum(*(np.arange(count) * stride for count, stride in axes))


def outer_sum(*tables: ArrayLike) -> Array:
    total = np.zeros((), np.int64)
    for each in tables:
        total = np.add.outer(total, each)
    return total.ravel()


def table(*columns: ArrayLike) -> Array:
    """Columns side by side, as a kernel reads them. A single number fills its column."""
    result = np.empty((np.broadcast(*columns).size, len(columns)), np.int32)
    for place, column in enumerate(columns):
        result[:, place] = column
    return result
