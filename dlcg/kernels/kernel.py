"""Declaring a kernel, and describing a call of one."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from llvmlite import ir

from dlcg.kernels.language import BYTE, DOUBLE, FLOAT, LONG, POINTER, WORD, Pointer, Value, writing
from dlcg.kernels.memory import Array, Reach, table
from dlcg.kernels.target import Target

# The kinds of a kernel's parameters. Buffers are passed as a Reach, and tables as arrays.
Floats = Annotated[Pointer, FLOAT]
Doubles = Annotated[Pointer, DOUBLE]
Bytes = Annotated[Pointer, BYTE]
Longs = Annotated[Pointer, LONG]
Table = Annotated[Pointer, WORD]
Int = Annotated[Value, LONG]
Float = Annotated[Value, FLOAT]

Argument = Reach | Array | int | float | str
"""A string stands for the address of the kernel with that symbol."""
Variants = Callable[[Target], Iterable[Hashable]]

# A task takes at least about this many vector operations, and a thread gets about this many tasks.
_LEAST_WORK, _TASKS_A_THREAD = 6_000, 8

SIGNATURE = ir.FunctionType(ir.VoidType(), [POINTER, POINTER])
"""Every kernel takes its task, and its arguments as 64-bit words."""
KERNELS: list[Kernel] = []


@dataclass(frozen=True)
class Call:
    """Its tasks write to different places, so any thread may take any of them."""

    symbol: str
    arguments: tuple[Argument, ...]
    tasks: Array
    """A row for each task, which the kernel is given as its first parameter."""


class Kernel:
    """Compiled once for each of its variants, which the function gets as `variant`."""

    def __init__(self, function: Callable[..., None], variants: Variants | None) -> None:
        self.function, self.variants = function, variants
        _, *parameters = inspect.signature(function).parameters.values()
        self.kinds = {each.name: each.annotation for each in parameters if each.name != "variant"}
        KERNELS.append(self)

    def symbol(self, variant: Hashable) -> str:
        parts = variant if isinstance(variant, tuple) else () if variant is None else (variant,)
        return "_".join(map(str, ("dlcg", self.function.__name__.strip("_"), *parts)))

    def __call__(self, tasks: Array, variant: Hashable = None, **arguments: Any) -> Call:
        values = (
            float(arguments[name]) if kind is Float else arguments[name]
            for name, kind in self.kinds.items()
        )
        return Call(self.symbol(variant), tuple(values), tasks)


def invoke(address: Value, *arguments: Value | Pointer) -> None:
    """Call one kernel from another. It is given no task."""
    builder = writing.builder
    with builder.goto_entry_block():
        words = Pointer(builder.alloca(LONG, len(arguments)), LONG)
    for place, each in enumerate(arguments):
        words[place] = (
            Value(builder.ptrtoint(each.code, LONG)) if isinstance(each, Pointer) else each
        )
    pointer = builder.bitcast(words.code, POINTER)
    builder.call(builder.inttoptr(address.code, SIGNATURE.as_pointer()), [pointer, pointer])


def kernel(variants: Variants | None = None) -> Callable[[Callable[..., None]], Kernel]:
    return lambda function: Kernel(function, variants)


@dataclass(frozen=True)
class Crew:
    """What a plan is cut up for. Neither the target nor the threads can change its result."""

    target: Target
    threads: int
    share: float = 1
    """Of its phase's work, for a call that runs beside others."""

    def taking(self, share: float) -> Crew:
        return replace(self, share=share)

    def tasks_for(self, work: float) -> int:
        most = math.ceil(_TASKS_A_THREAD * self.threads * self.share) if self.threads > 1 else 1
        return max(1, min(most, int(work / _LEAST_WORK)))

    def ranges(self, count: int, cost: float, blocks: int = 1) -> Array:
        """Tasks of a block, a start and a stop, that cover `count` items in each block."""
        pieces = min(count, -(-self.tasks_for(count * blocks * cost) // blocks))
        edges = np.arange(pieces + 1) * count // pieces
        starts, stops = np.tile(edges[:-1], blocks), np.tile(edges[1:], blocks)
        return table(np.arange(blocks).repeat(pieces), starts, stops)
