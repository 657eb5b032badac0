"""Carrying a value between torch and the kernels."""

import numpy as np
import torch
from torch import Tensor

from dlcg.kernels.maps import copy_numbers, transpose
from dlcg.kernels.memory import Buffer, grid, outer_sum
from dlcg.worker.training.planning.tape import Lanes, Tape, Weight

# So many slots stay in the cache while their features are written in long runs.
_SLOTS_AT_A_TIME = 8192


class Rows:
    """A value with a row for each image, as torch holds it."""

    def __init__(self, tape: Tape, value: Lanes) -> None:
        self._tape, self._value = tape, value
        lanes, slots = tape.crew.target.lanes, value.slots.ravel()
        pitch = max(lanes, len(slots))
        self._buffer = Buffer.lasting(tape.blocks * lanes * pitch)
        rows = torch.from_numpy(self._buffer.contents).view(-1, pitch)[: tape.images, : len(slots)]
        self.tensor = rows.view(tape.images, *value.slots.shape)
        # The last square overlaps the one before it.
        starts = np.minimum(np.arange(0, pitch, lanes), pitch - lanes)
        starts = starts[np.argsort(slots[starts] // _SLOTS_AT_A_TIME, stable=True)]
        features = outer_sum(starts, np.arange(lanes))
        self._in_lanes = slots.take(features, mode="clip") * lanes
        self._in_rows = outer_sum(starts, grid((lanes, pitch)))
        self._blocks = (
            grid((tape.blocks, value.store.slots * lanes)),
            grid((tape.blocks, lanes * pitch)),
        )

    def read_from(self, buffer: Buffer) -> Rows:
        squares = (self._in_lanes, self._in_rows)
        self._tape.run(transpose(self._tape.crew, buffer, self._buffer, squares, self._blocks))
        return self

    def write_to(self, buffer: Buffer) -> Rows:
        squares = (self._in_rows, self._in_lanes)
        self._tape.run(
            transpose(self._tape.crew, self._buffer, buffer, squares, self._blocks[::-1])
        )
        return self

    def fill(self, values: Tensor) -> None:
        self.tensor.copy_(values)
        # A short row's spare lanes all go to its last slot, so they must agree with it.
        count = self._value.slots.size
        rows = self._buffer.contents.reshape(-1, max(count, self._tape.crew.target.lanes))
        rows[:, count:] = rows[:, count - 1 : count]


class Numbers:
    """A weight in the order that torch holds it in."""

    def __init__(self, tape: Tape, weight: Weight) -> None:
        self._tape, self._buffer = tape, Buffer.lasting(weight.offsets.size)
        self.tensor = torch.from_numpy(self._buffer.contents).view(weight.offsets.shape)
        order = np.argsort(weight.offsets, axis=None)
        self._places = order, weight.offsets.ravel()[order]

    def read_from(self, buffer: Buffer) -> Numbers:
        self._tape.run(copy_numbers(self._tape.crew, buffer, self._buffer, self._places[::-1]))
        return self

    def write_to(self, buffer: Buffer) -> Numbers:
        self._tape.run(copy_numbers(self._tape.crew, self._buffer, buffer, self._places))
        return self

    def fill(self, values: Tensor) -> None:
        self.tensor.copy_(values)
