"""A batch's values as the kernels hold them, and the record of calls that computes them.

A value is a buffer with a slot for each feature, and an array that says which slot each feature
has. So a view is only another array, and no data moves.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dlcg.kernels.finish import Finish, Output
from dlcg.kernels.kernel import Call, Crew
from dlcg.kernels.memory import MAX_ELEMENTS, Array, Buffer
from dlcg.kernels.pointwise import combine
from dlcg.kernels.program import Phase

WIDEST = 16
"""The most lanes in any target's vector. Limits use this, so that they are the same everywhere."""


class Unsupported(Exception):
    """The kernels cannot do this, so torch will."""


@dataclass(eq=False)
class Store:
    buffer: Buffer
    slots: int
    gate: tuple[Finish, Buffer] | None = None
    """What turns the gradient of an activation's result into that of its input."""
    readers: int = 0
    gated: bool = False
    """Whether the only reader has applied the gate already."""


@dataclass(frozen=True, eq=False)
class Lanes:
    store: Store
    slots: Array
    """Of the tensor's shape, less its batch axis."""
    needs_grad: bool

    @property
    def buffer(self) -> Buffer:
        return self.store.buffer

    def viewed(self, slots: Array) -> Lanes:
        """The same features in another arrangement."""
        return replace(self, slots=slots)


@dataclass(eq=False)
class Weight:
    """A tensor with no batch axis."""

    buffer: Buffer
    offsets: Array
    """Where each number lies, in the tensor's shape."""
    needs_grad: bool
    layout: Any = None


def channels_last(shape: Sequence[int]) -> tuple[Array, int]:
    """The usual slots for a shape, and how many the channels of one place take."""
    channels, *sizes = shape or (1,)
    # Rows a large power of two apart would all compete for the same few lines of the cache.
    pitch = channels + 2 * (channels % 32 == 0 and math.prod(sizes) > 1)
    slots = np.add.outer(np.arange(channels), np.arange(math.prod(sizes)) * pitch)
    return slots.reshape(shape), pitch


@dataclass
class Tape:
    crew: Crew
    images: int
    luck: Buffer
    """Differs at every step, and decides every random mask."""
    phases: list[Phase] = field(default_factory=list)
    _steps: list[tuple[Store | Weight, Callable[[Buffer], None]]] = field(default_factory=list)
    _gradients: dict[Store | Weight, list[Buffer]] = field(
        default_factory=lambda: defaultdict(list)
    )

    @property
    def blocks(self) -> int:
        return -(-self.images // self.crew.target.lanes)

    def buffer(self, slots: int) -> Buffer:
        if not 0 < slots * (self.images + WIDEST) <= MAX_ELEMENTS:
            raise Unsupported
        return Buffer(self.blocks * slots * self.crew.target.lanes)

    def fresh(self, shape: Sequence[int], needs_grad: bool) -> Lanes:
        slots, pitch = channels_last(shape)
        count = pitch * math.prod(shape[1:]) if slots.size else 0
        return Lanes(Store(self.buffer(count), count), slots, needs_grad)

    def like(self, x: Lanes, needs_grad: bool) -> Lanes:
        return Lanes(Store(self.buffer(x.store.slots), x.store.slots), x.slots, needs_grad)

    def run(self, *calls: Call) -> None:
        """Calls that need none of each other's results."""
        self.phases.append(calls)

    def on_backward(
        self, y: Lanes | Weight, inputs: Iterable[Lanes], step: Callable[[Buffer], None]
    ) -> None:
        """`step` will be given the gradient of `y`, and must hand on those of the inputs."""
        if y.needs_grad:
            for x in inputs:
                x.store.readers += x.needs_grad
            self._steps.append((y.store if isinstance(y, Lanes) else y, step))

    def gradient_for(self, x: Lanes) -> Output:
        """Where a kernel should write its share of the gradient of `x`."""
        store = x.store
        store.gated = store.readers == 1 and store.gate is not None
        self.hand_on(store, buffer := Buffer(store.buffer.size))
        return Output(buffer, *store.gate) if store.gated and store.gate else Output(buffer)

    def hand_on(self, receiver: Store | Weight, gradient: Buffer) -> None:
        self._gradients[receiver].append(gradient)

    def gradient_of(self, receiver: Store | Weight) -> Buffer | None:
        """The sum of the shares that it was handed, in the order that they came."""
        total, *others = self._gradients.pop(receiver, [None])
        for share in others:
            assert total and share
            self.run(combine(self.crew, "add", total, share, out := Output(Buffer(total.size))))
            total = out.buffer
        return total

    def run_backward(self) -> None:
        for store, step in reversed(self._steps):
            if gradient := self.gradient_of(store):
                step(gradient)
