"""Rules for operators with weights or windows: convolutions, linear layers, norms and pooling."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dlcg.blueprint.model import Node
from dlcg.kernels.memory import Array
from dlcg.worker.training.planning import by_channel, windows
from dlcg.worker.training.planning.convolution import convolve
from dlcg.worker.training.planning.movement import MAX_LINKS, greatest, link, weighted_sum
from dlcg.worker.training.planning.operands import Packing, regular
from dlcg.worker.training.planning.planner import Planner, Rule
from dlcg.worker.training.planning.tape import Lanes, Unsupported
from dlcg.worker.training.planning.windows import INPUT, OUTPUT, Window
from dlcg.worker.training.planning.winograd import convolve_in_tiles, repays_tiles


def _per_axis(value: Any, axes: int) -> list[int]:
    """torch lets one number stand for every axis."""
    values = list(value) if isinstance(value, list | tuple) else [value]
    return values * axes if len(values) == 1 else values


def _convolve(
    planner: Planner,
    node: Node,
    x: Lanes,
    weight: Node,
    views: Sequence[Window],
    groups: int = 1,
    channels_first: bool = False,
) -> Lanes:
    """The weight is [filters, channels, taps], or with `channels_first` the first two swapped."""
    x = regular(planner.tape, x, groups)
    taps = math.prod(view.sizes[1] for view in views)
    channels = len(x.slots) // groups
    filters = math.prod(weight.shape) // (groups * channels * taps)
    in_memory = x.slots.reshape(len(x.slots), -1)[:channels, 0]
    ranks = np.argsort(np.argsort(in_memory))
    packing = Packing(groups, filters, taps, channels_first, ranks, planner.tape.crew.target.lanes)

    def packed() -> tuple[Array, int]:
        offsets = packing.offsets.swapaxes(1, 2) if channels_first else packing.offsets
        return offsets, groups * packing.group_size

    bias = planner.optional_weight(node.arguments.get("bias"), groups * filters)
    held = planner.weight(weight, packing, packed)
    # Any other activation is called for each run of filters, which a short run would not repay.
    ending = planner.ending(node, only_relu=filters < 8)
    method = convolve_in_tiles if repays_tiles(held.layout, views) else convolve
    return method(planner.tape, x, held, bias, views, ending)


def _convolution(planner: Planner, node: Node) -> Lanes:
    arguments, weight = node.arguments, node.arguments["weight"]
    x, taps = planner.lanes(arguments["input"]), weight.shape[2:]
    if x.slots.ndim != len(taps) + 1:
        raise Unsupported
    strides, dilations = (_per_axis(arguments[name], len(taps)) for name in ("stride", "dilation"))
    padding = arguments["padding"]
    if isinstance(padding, str):
        reaches = (step * (size - 1) for step, size in zip(dilations, taps, strict=True))
        padding = [reach // 2 if padding == "same" else 0 for reach in reaches]
    transposed = "transpose" in node.name
    sizes = (node.shape[2:], taps, x.slots.shape[1:])[:: -1 if transposed else 1]
    axes = zip(*sizes, strides, _per_axis(padding, len(taps)), dilations, strict=True)
    views = [windows.sliding(*axis) for axis in axes]
    if transposed:
        views = [view.transposed() for view in views]
    return _convolve(planner, node, x, weight, views, arguments["groups"], transposed)


def _linear(planner: Planner, node: Node) -> Lanes:
    """`linear`, and the product of a batch with a matrix."""
    names = ("input", "self", "weight", "other", "mat2")
    source, weight = (node.arguments[name] for name in names if name in node.arguments)
    x = planner.lanes(source)
    if len(weight.shape) != 2 or not x.slots.ndim:
        raise Unsupported
    *leading, features = x.slots.shape
    places = math.prod(leading)
    rows = x.viewed(x.slots.reshape(places, features).T)
    view = windows.sliding(places, 1, places, 1, 0, 1)
    y = _convolve(planner, node, rows, weight, [view], channels_first=node.name != "linear")
    return y.viewed(y.slots.T.reshape(*leading, -1))


def _batch_norm(planner: Planner, node: Node) -> Lanes:
    arguments, x = node.arguments, planner.lanes(node.arguments["input"])
    weight, bias, mean, variance = (
        planner.optional_weight(arguments[name], len(x.slots))
        for name in ("weight", "bias", "running_mean", "running_var")
    )
    if (mean is None) != (variance is None):
        raise Unsupported
    if arguments["training"] and mean:
        statistics = {arguments["running_mean"], arguments["running_var"]}
        # Evaluation must leave nothing behind.
        if not planner.training or any(each.tensor is None for each in statistics):
            raise Unsupported
        planner.updated |= statistics
    settings = (arguments["training"], arguments["momentum"], arguments["eps"])
    return by_channel.batch_norm(
        planner.tape, x, (weight, bias), (mean, variance), settings, planner.ending(node)
    )


def _prelu(planner: Planner, node: Node) -> Lanes:
    x = planner.lanes(node.arguments["self"])
    if not x.slots.ndim:
        raise Unsupported
    return by_channel.prelu(planner.tape, x, planner.weight(node.arguments["weight"]))


def _pool(planner: Planner, node: Node) -> Any:
    """The window slides over the last axes, whichever those are."""
    x, axes = planner.lanes(node.arguments["self"]), int(node.name.partition("pool")[2][0])
    if x.slots.ndim < axes:
        raise Unsupported
    # A maximum with indices has several results, and so no shape of its own.
    shape = node.shape or next((user.shape for user in planner.users[node]), ())
    if len(shape) != x.slots.ndim + 1:
        raise Unsupported
    sizes = zip(shape[-axes:], x.slots.shape[-axes:], strict=True)
    if node.name.startswith("adaptive"):
        views = [windows.adaptive(*each) for each in sizes]
        counts = [np.bincount(view.links[:, OUTPUT]) for view in views]
    else:
        views, counts = _pooling_windows(node.arguments, list(sizes))
    if math.prod(x.slots.shape[:-axes]) * math.prod(len(view.links) for view in views) > MAX_LINKS:
        raise Unsupported

    y = planner.tape.fresh(shape[1:], x.needs_grad)
    sources, targets = (
        each.slots[..., *np.ix_(*(view.links[:, side] for view in views))]  # type: ignore[index]
        for each, side in ((x, INPUT), (y, OUTPUT))
    )
    if "max" in node.name:
        greatest(planner.tape, x, y, link(x, y, sources, targets))
        return y if node.shape else [y, None]
    along = np.ix_(
        *(count[view.links[:, OUTPUT]] for count, view in zip(counts, views, strict=True))
    )
    divisors = node.arguments.get("divisor_override") or math.prod(along)
    return weighted_sum(planner.tape, x, y, link(x, y, sources, targets, 1 / np.float64(divisors)))


def _pooling_windows(
    arguments: dict[str, Any], sizes: list[tuple[int, int]]
) -> tuple[list[Window], list[Array]]:
    """Along each axis, the window and what an average divides each output by."""
    taps = _per_axis(arguments["kernel_size"], len(sizes))
    strides = _per_axis(arguments["stride"] or taps, len(sizes))
    paddings = _per_axis(arguments["padding"], len(sizes))
    dilations = _per_axis(arguments.get("dilation", 1), len(sizes))
    views, counts = [], []
    for (outputs, inputs), size, stride, padding, dilation in zip(
        sizes, taps, strides, paddings, dilations, strict=True
    ):
        views.append(windows.sliding(outputs, size, inputs, stride, padding, dilation))
        padded = windows.sliding(outputs, size, inputs + 2 * padding, stride, 0, dilation)
        counted = padded if arguments.get("count_include_pad") else views[-1]
        counts.append(np.bincount(counted.links[:, OUTPUT], minlength=outputs))
    return views, counts


RULES: dict[str, Rule] = {
    **{f"conv{kind}{axes}d": _convolution for kind in ("", "_transpose") for axes in "123"},
    **dict.fromkeys(("linear", "matmul", "mm"), _linear),
    "batch_norm": _batch_norm,
    "prelu": _prelu,
    **{
        name.format(axes): _pool
        for axes in "123"
        for name in (
            *("avg_pool{}d", "max_pool{}d", "max_pool{}d_with_indices"),
            *("adaptive_avg_pool{}d", "adaptive_max_pool{}d"),
        )
    },
}
