"""Preparing graphs for rewriting: learning their shapes, and removing writes in place."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from dlcg.blueprint.model import Graph, Model, Node, substitute
from dlcg.blueprint.operators import (
    argument_names,
    find_operator,
    memory_of,
    tensors_in,
    written_arguments,
)
from dlcg.blueprint.shapes import infer

# Their results depend on how a tensor lies in memory.
_READS_LAYOUT = ("as_strided", "view_as_complex", "view_as_real")
_HAS_TWIN = (
    *("add_", "celu_", "clamp_", "div_", "dropout_", "elu_", "hardsigmoid_", "hardswish_"),
    *("hardtanh_", "leaky_relu_", "mish_", "mul_", "relu_", "relu6_", "selu_", "sigmoid_"),
    *("silu_", "sub_", "tanh_", "threshold_", "rrelu_", "alpha_dropout_"),
    *("feature_dropout_", "feature_alpha_dropout_"),
)


@torch.enable_grad()
def annotate(model: Model, image: tuple[int, int, int]) -> None:
    """Run each graph once and note every value's shape, type and memory."""
    saved = [buffer.clone() for buffer in model.buffers]
    alive = []

    def note(node: Node, value: Any) -> Any:
        # Kept alive, so that equal addresses mean shared memory.
        alive.append(value)
        node.memory = tuple(map(memory_of, tensors_in(value)))
        if isinstance(value, Tensor):
            node.shape, node.dtype = tuple(value.shape), value.dtype
        node.needs_grad = any(tensor.requires_grad for tensor in tensors_in(value))
        return value

    def call(node: Node, arguments: dict[str, Any]) -> Any:
        return note(node, infer(node.function, arguments))

    for node in model.stored:
        note(node, node.tensor)
    for (_, batch), graph in model.graphs.items():
        graph.runner(call)(note(graph.images, torch.randn(batch, *image, device=model.device)))
        alive.clear()
    for buffer, value in zip(model.buffers, saved, strict=True):
        buffer.detach_().copy_(value)


def drop_counters(model: Model) -> None:
    """Batch norm counts its batches in a buffer that nothing reads."""
    calls = [node for graph in model.graphs.values() for node in graph.calls]
    counting = {node for node in calls if node.name == "add_" and node.dtype == torch.int64}
    read = {value for node in calls if node not in counting for value in node.inputs()}
    for graph in model.graphs.values():
        users = graph.users()
        graph.calls = [
            node
            for node in graph.calls
            if node not in counting
            or users[node]
            or any(value.tensor is None or value in read for value in node.inputs())
        ]


def purify(model: Model) -> Node | None:
    """Make every value independent of its layout and of later writes, or name what prevents it."""
    stored = {address for node in model.stored for address in node.memory}
    return next(filter(None, [_purify(graph, stored) for graph in model.graphs.values()]), None)


def _purify(graph: Graph, stored: set[int]) -> Node | None:
    position = {node: index for index, node in enumerate(graph.calls)}
    users = graph.users()
    sharing: dict[int, list[Node]] = defaultdict(list)
    for node in (graph.images, *graph.calls):
        for address in node.memory:
            sharing[address].append(node)

    def seen_elsewhere(target: Node, write: Node) -> bool:
        """Whether an older view of the target is read after the write."""
        return any(
            position.get(view, -1) < position[write] < position.get(users[view][-1], len(position))
            for view in sharing[target.memory[0]]
            if view is not target and users[view]
        )

    twins: dict[Node, Any] = {}
    for node in graph.calls:
        if node.name in _READS_LAYOUT or (node.name == "view" and "dtype" in node.arguments):
            return node
        names = () if node.name == "item" else written_arguments(node.function)
        for target in (node.arguments.get(name) for name in names):
            if target is None or set(target.memory) <= stored:
                continue
            twins[node] = _out_of_place(node, target)
            if twins[node] is None or seen_elsewhere(target, node):
                return node

    latest: dict[Node, Node] = {}
    for node in graph.calls:
        target = node.arguments.get("self")
        node.arguments = substitute(node.arguments, lambda value: latest.get(value, value))
        if node in twins:
            assert isinstance(target, Node)
            node.name, node.function = node.name.removesuffix("_"), twins[node]
            latest[target] = node
            # Dropout calls its tensor `self` in place, and `input` otherwise.
            node.arguments[argument_names(node.function)[0]] = node.arguments.pop("self")
        else:
            _loosen_view(node)
    graph.output = latest.get(graph.output, graph.output)
    return None


def loosen_views(model: Model) -> None:
    """For a device that lays results out otherwise than the CPU did when they were recorded.

    A `contiguous` that had nothing to do there is not in the graph.
    """
    for graph in model.graphs.values():
        for node in graph.calls:
            _loosen_view(node)


def _loosen_view(node: Node) -> None:
    """`reshape` gives the same view wherever there is one."""
    if node.name == "view" and "size" in node.arguments:
        node.name, node.function = "reshape", torch.ops.aten.reshape.default
        node.arguments["shape"] = node.arguments.pop("size")
    elif node.name == "view_as":
        node.name, node.function = "reshape_as", torch.ops.aten.reshape_as.default


def _out_of_place(node: Node, target: Node) -> Any:
    """`relu` for `relu_`, where that gives the same type and the same gradient."""
    operator: Any = node.function
    twin = find_operator(operator.__name__.replace("_.", "."))
    same = (
        twin is not None
        and node.name in _HAS_TWIN
        and argument_names(twin)[1:] == argument_names(operator)[1:]
        and target.dtype == torch.float32
        and all(value.dtype == target.dtype for value in node.inputs())
        and (node.grad or not target.needs_grad)
    )
    return twin if same else None
