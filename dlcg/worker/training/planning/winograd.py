"""A 3x3 convolution as a transform of tiles, a grouped 1x1 convolution, and a transform back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dlcg.kernels.finish import Output
from dlcg.kernels.maps import SlotMap
from dlcg.kernels.memory import Array, Buffer, grid, outer_sum
from dlcg.kernels.winograd import Side, transform
from dlcg.worker.training.planning.convolution import convolve
from dlcg.worker.training.planning.elementwise import Ending
from dlcg.worker.training.planning.movement import with_channels_last
from dlcg.worker.training.planning.operands import Packing
from dlcg.worker.training.planning.tape import Lanes, Tape, Weight
from dlcg.worker.training.planning.weight_gradients import to_bias
from dlcg.worker.training.planning.windows import OUTPUT, Window, sliding

_TILE, _STEP, _TAPS = 6, 4, 3
_POINTS = _TILE**2
# What the transforms cost at each point of a tile, in multiplications for each channel or filter.
_TRANSFORM_COST = 26


def repays_tiles(packing: Packing, windows: Sequence[Window]) -> bool:
    plain = len(windows) == 2 and all(map(_is_plain, windows))
    channels, filters = len(packing.ranks), packing.filters
    in_order = np.array_equal(packing.ranks, np.arange(channels))
    if not (plain and in_order and packing.groups == 1):
        return False
    direct = math.prod(len(window.links) for window in windows) * channels * filters
    each = channels * filters + _TRANSFORM_COST * (channels + filters)
    return math.prod(map(_tiles, windows)) * _POINTS * each < direct


def _is_plain(window: Window) -> bool:
    outputs, taps, inputs = window.sizes
    usual = sliding(outputs, taps, inputs, 1, window.margin, 1)
    return taps == _TAPS and np.array_equal(window.links, usual.links)


def _tiles(window: Window) -> int:
    return -(-window.sizes[OUTPUT] // _STEP)


def convolve_in_tiles(
    tape: Tape,
    x: Lanes,
    weight: Weight,
    bias: Weight | None,
    windows: Sequence[Window],
    ending: Ending,
) -> Lanes:
    tiles = math.prod(map(_tiles, windows))
    pixels, taps = _of_pixels(tape, with_channels_last(tape, x), windows), _of_taps(tape, weight)
    products = convolve(tape, pixels, taps, None, [sliding(tiles, 1, tiles, 1, 0, 1)], Ending())

    filters = len(products.slots) // _POINTS
    needs_grad = products.needs_grad or bool(bias and bias.needs_grad)
    y = tape.fresh((filters, *(window.sizes[OUTPUT] for window in windows)), needs_grad)
    points = _side(tape, products, products.slots[::filters].T)
    places = _side(tape, y, _cut(y, windows, _STEP, with_margin=False))
    out, start = ending.output(y), bias.buffer if bias else None
    tape.run(
        transform(
            tape.crew, ("outputs", False), filters, products.buffer, points, out, places, start
        )
    )

    def backward(gradient: Buffer) -> None:
        out = tape.gradient_for(products)
        back = transform(tape.crew, ("outputs", True), filters, gradient, places, out, points)
        of_bias = to_bias(tape, y, gradient, bias) if bias and bias.needs_grad else ()
        tape.run(back, *of_bias[:1])
        tape.run(*of_bias[1:])

    tape.on_backward(y, [products], backward)
    return y


def _of_pixels(tape: Tape, x: Lanes, windows: Sequence[Window]) -> Lanes:
    channels, cut = len(x.slots), _cut(x, windows, _TILE, with_margin=True)
    y = tape.fresh((_POINTS * channels, len(cut)), x.needs_grad)
    points = _side(tape, y, y.slots[::channels].T)
    tape.run(
        transform(
            tape.crew,
            ("pixels", False),
            channels,
            x.buffer,
            _side(tape, x, cut),
            Output(y.buffer),
            points,
        )
    )

    def backward(gradient: Buffer) -> None:
        # In place, tile by tile. Tiles overlap, so each pixel's shares are added afterwards.
        tape.run(
            transform(
                tape.crew, ("pixels", True), channels, gradient, points, Output(gradient), points
            )
        )
        sources, targets = (
            outer_sum(each[cut >= 0], np.arange(channels)) for each in (y.slots[::channels].T, cut)
        )
        adding = SlotMap(sources, targets, 1, y.store.slots, x.store.slots)
        tape.run(adding.sum(tape.crew, tape.blocks, gradient, tape.gradient_for(x)))

    tape.on_backward(y, [x], backward)
    return y


def _of_taps(tape: Tape, weight: Weight) -> Weight:
    plain = weight.layout
    assert isinstance(plain, Packing)
    packing = replace(plain, groups=_POINTS, taps=1)
    result = Weight(Buffer(_POINTS * packing.group_size), np.zeros(0), weight.needs_grad, packing)
    channels, once = len(plain.ranks), np.zeros(1, int)
    taps = (
        outer_sum(plain.of_filters[:: plain.lanes], grid((_TAPS**2, channels * plain.lanes))),
        once,
    )
    points = (
        outer_sum(packing.of_filters[:: plain.lanes], grid((_POINTS, packing.group_size))),
        once,
    )
    tape.run(
        transform(
            tape.crew, ("taps", False), channels, weight.buffer, taps, Output(result.buffer), points
        )
    )

    def backward(gradient: Buffer) -> None:
        tape.hand_on(weight, out := Buffer(weight.buffer.size))
        tape.run(
            transform(tape.crew, ("taps", True), channels, gradient, points, Output(out), taps)
        )

    tape.on_backward(result, [], backward)
    return result


def _cut(x: Lanes, windows: Sequence[Window], size: int, with_margin: bool) -> Array:
    """For each tile, the first channel's slot at each place, or -1 outside the image."""
    rows, columns = (
        np.add.outer(
            np.arange(_tiles(window)) * _STEP - window.margin * with_margin, np.arange(size)
        )
        for window in windows
    )
    rows, columns = rows[:, None, :, None], columns[None, :, None, :]
    height, width = x.slots.shape[1:]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    slots: Array = np.where(inside, x.slots[0][rows % height, columns % width], -1)
    return slots.reshape(-1, size**2)


def _side(tape: Tape, x: Lanes, slots: Array) -> Side:
    lanes = tape.crew.target.lanes
    return slots * lanes, grid((tape.blocks, x.store.slots * lanes))
