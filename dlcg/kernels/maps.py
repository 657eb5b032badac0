"""Kernels that move values between places: weighted sums, maxima and transposition.

A batch lies in blocks of one vector's worth of images. Within a block each feature has a slot,
which is one vector.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dlcg.kernels.finish import Output, activate_in_place, store_finished
from dlcg.kernels.kernel import Call, Crew, Floats, Int, Table, kernel
from dlcg.kernels.language import (
    FLOAT,
    WORD,
    Variable,
    fma,
    loop,
    spread,
    where,
    writing,
    zeros,
)
from dlcg.kernels.memory import Array, Buffer, grid, table

Places = tuple[Array, Array]
"""Offsets in the source and in the result."""


@dataclass(frozen=True)
class SlotMap:
    """Links from source slots to target slots. A target takes its links in the order given."""

    sources: Array
    targets: Array
    weights: Array | float
    source_slots: int
    target_slots: int

    @cached_property
    def reversed(self) -> SlotMap:
        """The map that carries gradients back."""
        return SlotMap(
            self.targets, self.sources, self.weights, self.target_slots, self.source_slots
        )

    def sum(self, crew: Crew, blocks: int, source: Buffer, out: Output) -> Call:
        """Each target is the weighted sum of its sources, and zero if it has none."""
        return self._plan(crew, blocks, "sum", source, out, out.buffer)

    def maximum(self, crew: Crew, blocks: int, source: Buffer, out: Output, picks: Buffer) -> Call:
        """Each target is the first of its greatest sources, whose slot goes into `picks`."""
        return self._plan(crew, blocks, "maximum", source, out, picks)

    def picked(self, crew: Crew, blocks: int, source: Buffer, out: Output, picks: Buffer) -> Call:
        """The gradient of `maximum`: each target sums the sources that picked it."""
        return self._plan(crew, blocks, "picked", source, out, picks)

    def _plan(
        self, crew: Crew, blocks: int, variant: str, source: Buffer, out: Output, picks: Buffer
    ) -> Call:
        lanes = crew.target.lanes
        order = np.argsort(self.targets, stable=True)
        weights = np.broadcast_to(np.float32(self.weights), order.shape)[order]
        links = table(self.sources[order] * lanes, weights.view(np.int32))
        ends = np.cumsum(np.bincount(self.targets, minlength=self.target_slots))
        read = (grid((blocks, self.source_slots * lanes)), links[:, 0])
        written = (grid((blocks, self.target_slots * lanes)), [0, (len(ends) - 1) * lanes])
        return _gather(
            crew.ranges(self.target_slots, 4 + 2 * len(links) / self.target_slots, blocks),
            variant,
            source=source.reach(*read, width=lanes),
            **out.arguments(*written, width=lanes),
            picks=picks.reach(*(read if variant == "picked" else written), width=lanes),
            starts=table(np.concatenate([[0], ends])),
            links=links,
            source_block=self.source_slots * lanes,
            target_block=self.target_slots * lanes,
        )


@kernel(lambda target: ("sum", "maximum", "picked"))
def _gather(
    task: Table,
    source: Floats,
    out: Floats,
    gate: Floats,
    finish: Int,
    activation: Int,
    settings: Floats,
    picks: Floats,
    starts: Table,
    links: Table,
    source_block: Int,
    target_block: Int,
    variant: str,
) -> None:
    block, first, stop = task.row(0, 3)
    read, written = block * source_block, block * target_block
    for slot in loop(first, stop):
        offset = slot * writing.lanes
        total = Variable(zeros() - (float("inf") if variant == "maximum" else 0))
        pick = Variable(zeros().bits_as(WORD) - 1)
        for link in loop(starts[slot], starts[slot + 1]):
            origin, weight = links.row(link, 2)
            value = (source + read).load(origin)
            if variant == "sum":
                total.value = fma(value, weight.to(WORD).bits_as(FLOAT), total.value)
            elif variant == "maximum":
                wins = (value > total.value) | ~value.equals(value)
                total.value = where(wins, value, total.value)
                pick.value = where(wins, spread(origin.to(WORD)), pick.value)
            else:
                was_picked = (picks + read).load(origin).bits_as(WORD).equals(offset.to(WORD))
                total.value += where(was_picked, value, 0)
        if variant == "maximum":
            picks.store(written + offset, pick.value.bits_as(FLOAT))
        store_finished(out + written, gate + written, finish, [(offset, total.value)])
    activate_in_place(
        activation, settings, out, gate, written + first * writing.lanes, stop - first
    )


def add_parts(crew: Crew, parts: Buffer, out: Output) -> Call:
    """`parts` holds several buffers like the result, which are added in turn."""
    lanes, size = crew.target.lanes, out.buffer.size
    return _add_parts(
        crew.ranges(size // lanes, parts.size / size),
        parts=parts.reach(width=parts.size // size * size),
        **out.arguments(width=size),
        size=size,
        end=parts.size // size * size,
    )


@kernel()
def _add_parts(
    task: Table,
    parts: Floats,
    out: Floats,
    gate: Floats,
    finish: Int,
    activation: Int,
    settings: Floats,
    size: Int,
    end: Int,
) -> None:
    for offset in loop(task[1] * writing.lanes, task[2] * writing.lanes, writing.lanes):
        total = Variable(zeros())
        for place in loop(offset, end, size):
            total.value += parts.load(place)
        store_finished(out, gate, finish, [(offset, total.value)])
    activate_in_place(activation, settings, out, gate, task[1] * writing.lanes, task[2] - task[1])


def copy_numbers(crew: Crew, source: Buffer, out: Buffer, places: Places) -> Call:
    return _copy_numbers(
        crew.ranges(len(places[0]), 2),
        source=source.reach(places[0]),
        out=out.reach(places[1]),
        places=table(*places),
    )


@kernel()
def _copy_numbers(task: Table, source: Floats, out: Floats, places: Table) -> None:
    for number in loop(task[1], task[2]):
        origin, target = places.row(number, 2)
        out[target] = source[origin]


def transpose(crew: Crew, source: Buffer, out: Buffer, squares: Places, repeats: Places) -> Call:
    """Turn squares of vectors over. `squares` lists each one's vectors in turn."""
    lanes = crew.target.lanes
    return _transpose(
        crew.ranges(len(squares[0]) // lanes, 5 * lanes, len(repeats[0])),
        source=source.reach(squares[0], repeats[0], width=lanes),
        out=out.reach(squares[1], repeats[1], width=lanes),
        squares=table(*squares),
        repeats=table(*repeats),
    )


@kernel()
def _transpose(task: Table, source: Floats, out: Floats, squares: Table, repeats: Table) -> None:
    lanes, half = writing.lanes, writing.lanes // 2
    to_source, to_out = repeats.row(task[0], 2)
    for square in loop(task[1], task[2]):
        places = [squares.row(square * lanes + lane, 2) for lane in range(lanes)]
        vectors = [source.load(to_source + origin) for origin, _ in places]
        # Interleaving the two halves, once for each bit of a lane's number, swaps the axes.
        for _ in range(lanes.bit_length() - 1):
            vectors = [
                upper.shuffled(lower, [start + n // 2 + n % 2 * lanes for n in range(lanes)])
                for upper, lower in zip(vectors[:half], vectors[half:], strict=True)
                for start in (0, half)
            ]
        for (_, place), vector in zip(places, vectors, strict=True):
            out.store(to_out + place, vector)
