"""A blueprint made runnable: graphs of torch calls over a set of tensors."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from dlcg.blueprint import format
from dlcg.blueprint.operators import argument_names, defaults, family, find_operator

# Memory that was never written would hold leftovers from training, different on every run.
_ZEROED = {
    "empty.memory_format": "zeros.default",
    "empty_like.default": "zeros_like.default",
    "new_empty.default": "new_zeros.default",
}


@dataclass(eq=False)
class Node:
    """A value in a graph: the images, a stored tensor, or the result of a call."""

    name: str
    function: Callable[..., Any] | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    grad: bool = True
    tensor: Tensor | None = None
    position: tuple[int, int] | None = None
    """The blueprint's graph and operation that it came from."""
    # What a trial run showed of the value, for tuning.
    shape: tuple[int, ...] = ()
    dtype: torch.dtype | None = None
    needs_grad: bool = False
    memory: tuple[int, ...] = ()

    def inputs(self) -> Iterator[Node]:
        for argument in self.arguments.values():
            for item in argument if isinstance(argument, list) else [argument]:
                if isinstance(item, Node):
                    yield item


Call = Callable[[Node, dict[str, Any]], Any]
"""Stands in for calling a node's function, to watch or cheapen it."""


@dataclass
class Graph:
    images: Node
    calls: list[Node]
    output: Node

    def users(self) -> dict[Node, list[Node]]:
        """The calls that read each value, in order. Being the output counts as a use."""
        users: dict[Node, list[Node]] = defaultdict(list)
        for node in self.calls:
            for value in node.inputs():
                users[value].append(node)
        users[self.output].append(Node("output"))
        return users

    def rewrite(self, rule: Callable[[Node], list[Node] | None]) -> None:
        """Put the calls that `rule` returns in a node's place. The last gives its value."""
        renamed: dict[Node, Node] = {}
        calls = []
        for node in self.calls:
            node.arguments = substitute(node.arguments, lambda value: renamed.get(value, value))
            calls += rule(node) or [node]
            renamed[node] = calls[-1]
        self.calls, self.output = calls, renamed.get(self.output, self.output)

    def runner(self, call: Call | None = None) -> Callable[[Tensor], Any]:
        """The graph as a function, which lets go of each value after its last use."""
        last_use = {value: node for node in self.calls for value in (node, *node.inputs())}
        last_use.pop(self.output, None)
        finished: dict[Node, list[Node]] = {node: [] for node in self.calls}
        for value, node in last_use.items():
            finished[node].append(value)
        stored = {node: node.tensor for node in (*last_use, self.output) if node.tensor is not None}

        def run(images: Tensor) -> Any:
            values: dict[Node, Any] = {**stored, self.images: images}
            grad = torch.is_grad_enabled()
            for node in self.calls:
                arguments = substitute(node.arguments, values.__getitem__)
                assert node.function
                with torch.set_grad_enabled(grad and node.grad):
                    values[node] = call(node, arguments) if call else node.function(**arguments)
                for value in finished[node]:
                    del values[value]
            return values[self.output]

        return run


def substitute(arguments: dict[str, Any], replace: Callable[[Node], Any]) -> dict[str, Any]:
    return {name: _substituted(argument, replace) for name, argument in arguments.items()}


def _substituted(item: Any, replace: Callable[[Node], Any]) -> Any:
    # As a closure this would be a cycle, and keep a step's tensors until the next collection.
    if type(item) is Node:
        return replace(item)
    return [_substituted(part, replace) for part in item] if type(item) is list else item


class Model:
    """Has its own copy of the tensors, so running it leaves the blueprint as it was."""

    def __init__(self, blueprint: format.Blueprint, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        self.stored = [
            Node("stored", tensor=tensor.to(device, copy=True).requires_grad_(trainable))
            for tensor, trainable in zip(blueprint.tensors, blueprint.plan.trainable, strict=True)
        ]
        self._trainable = blueprint.plan.trainable
        self.graphs = {
            (graph.training, graph.batch): self._link(number, graph)
            for number, graph in enumerate(blueprint.plan.graphs)
        }

    @property
    def tensors(self) -> list[Tensor]:
        return [node.tensor for node in self.stored if node.tensor is not None]

    @property
    def parameters(self) -> list[Tensor]:
        return [tensor for tensor, kept in zip(self.tensors, self._trainable, strict=True) if kept]

    @property
    def buffers(self) -> list[Tensor]:
        pairs = zip(self.tensors, self._trainable, strict=True)
        return [tensor for tensor, trainable in pairs if not trainable]

    def _link(self, number: int, graph: format.Trace) -> Graph:
        images = Node("images")
        calls: list[Node] = []
        results: list[Node] = []

        def link(argument: format.Argument) -> Any:
            match argument:
                case list():
                    return [link(item) for item in argument]
                case format.Images():
                    return images
                case format.Stored(index):
                    return self.stored[index]
                case format.Constant(name):
                    return format.CONSTANTS[name]
                case format.Computed(operation, None):
                    return results[operation]
                case format.Computed(operation, item):
                    calls.append(
                        Node("item", item_of, {"results": results[operation], "item": item})
                    )
                    return calls[-1]
            return argument

        for operation in graph.operations:
            operator = find_operator(_ZEROED.get(operation.operator, operation.operator))
            assert operator, "the reader and the tracer admit only known operators"
            names = argument_names(operator)
            given = {
                name: link(item) for name, item in operation.arguments.items() if name in names
            }
            arguments = defaults(operator) | given
            if "device" in names:
                arguments["device"] = self.device
            position = (number, len(results))
            results.append(
                Node(family(operator), operator, arguments, operation.grad, None, position)
            )
            calls.append(results[-1])
        return Graph(images, calls, link(graph.output))


def item_of(results: Any, item: int) -> Any:
    if isinstance(results, Tensor):
        raise TypeError("a tensor has no items")
    return results[item]
