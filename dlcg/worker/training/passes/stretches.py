"""Giving the kernels each stretch of a graph that they can do, as one call among torch's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dlcg.blueprint.model import Graph, Model, Node, item_of, substitute
from dlcg.kernels.compiler import Library
from dlcg.kernels.kernel import Crew
from dlcg.kernels.memory import Buffer, aligned_zeros
from dlcg.kernels.program import Program, lay_out
from dlcg.worker.training.planning.crossing import Numbers, Rows
from dlcg.worker.training.planning.planner import Planner
from dlcg.worker.training.planning.rules import RULES
from dlcg.worker.training.planning.tape import Lanes, Tape, Unsupported


def hand_stretches_to_kernels(model: Model, library: Library, threads: int) -> None:
    crew = Crew(library.target, threads)
    for (training, batch), graph in model.graphs.items():
        _hand_over(graph, library, partial(_planner, crew, graph, training, batch))


def _planner(crew: Crew, graph: Graph, training: bool, batch: int) -> Planner:
    return Planner(Tape(crew, batch, Buffer.lasting(1, np.int64)), graph, training, {}, whole=False)


def _hand_over(graph: Graph, library: Library, new_planner: Callable[[], Planner]) -> None:
    calls: list[Node] = []
    renamed: dict[Node, Node] = {}
    rest = graph.calls
    while rest:
        nodes = _stretch_at_start_of(rest, new_planner)
        calls += _Stretch(new_planner(), nodes, library).as_calls(renamed) if nodes else rest[:1]
        rest = rest[max(1, len(nodes)) :]
    for node in calls:
        node.arguments = substitute(node.arguments, lambda value: renamed.get(value, value))
    graph.calls, graph.output = calls, renamed.get(graph.output, graph.output)


def _stretch_at_start_of(nodes: list[Node], new_planner: Callable[[], Planner]) -> list[Node]:
    """Only a convolution, or pooling, repays carrying a batch to the kernels and back."""
    if not any(map(_repays, nodes[:2])):
        return []
    planner, length = new_planner(), 0
    for count, node in enumerate(nodes, 1):
        if count > 1 and not _belongs(node, planner):
            break
        try:
            planner.plan(node, RULES.get(node.name))
        except Unsupported:
            break
        # It cannot end while torch still has to take an item from a list of results.
        lists = (each for each in nodes[:count] if isinstance(planner.values[each], list))
        if all(user in planner.values for each in lists for user in planner.users[each]):
            length = count
    return nodes[:length] if any(map(_repays, nodes[:length])) else []


def _repays(node: Node) -> bool:
    return node.name.startswith("conv") or "pool" in node.name


def _belongs(node: Node, planner: Planner) -> bool:
    """Weights are carried across at every step, which a large linear layer would not repay."""
    inside, outside = (
        [math.prod(each.shape) for each in node.inputs() if (each in planner.values) == planned]
        for planned in (True, False)
    )
    heavy = node.name in ("linear", "matmul", "mm") and 4 * sum(outside) > sum(inside)
    return bool(inside) and not heavy


class _Stretch:
    def __init__(self, planner: Planner, nodes: Sequence[Node], library: Library) -> None:
        self._planner, tape = planner, planner.tape
        planner.stretch = inside = set(nodes)
        for node in nodes:
            planner.plan(node, RULES[node.name])
        self._results = [node for node in nodes if not set(planner.users[node]) <= inside]
        results: list[Lanes] = [planner.values[node] for node in self._results]
        middle, tape.phases = tape.phases, []
        self._inputs: list[Rows | Numbers] = [
            *(Rows(tape, x).write_to(x.buffer) for x in planner.imports.values()),
            *(Numbers(tape, each).write_to(each.buffer) for each in planner.weights.values()),
        ]
        tape.phases += middle
        self._outputs = [Rows(tape, y).read_from(y.buffer) for y in results]
        self._statistics = [
            (node.tensor, Numbers(tape, weight).read_from(weight.buffer))
            for node, weight in planner.weights.items()
            if node in planner.updated and node.tensor is not None
        ]
        forward = len(tape.phases)

        self.of_outputs: list[Rows | None] = []
        for y in results:
            y.store.readers += y.needs_grad
        for y in results:
            gradient = Buffer(y.buffer.size)
            self.of_outputs.append(Rows(tape, y).write_to(gradient) if y.needs_grad else None)
            if y.needs_grad:
                tape.hand_on(y.store, gradient)
        if planner.training:
            tape.run_backward()
        self._of_inputs: list[Rows | Numbers | None] = [
            Rows(tape, x).read_from(total) if (total := tape.gradient_of(x.store)) else None
            for x in planner.imports.values()
        ]
        self._of_inputs += [
            Numbers(tape, weight).read_from(total) if (total := tape.gradient_of(weight)) else None
            for weight in planner.weights.values()
        ]
        offsets, size = lay_out(tape.phases)
        shared = aligned_zeros(size)
        self._forward = Program(library, tape.phases[:forward], offsets, shared, tape.crew.threads)
        self._backward = Program(library, tape.phases[forward:], offsets, shared, tape.crew.threads)

    def as_calls(self, renamed: dict[Node, Node]) -> list[Node]:
        """A call of the stretch and one for each result, which `renamed` learns of."""
        given = [*self._planner.imports, *self._planner.weights]
        whole = Node("stretch", lambda given: _OnKernels.apply(self, *given), {"given": given})
        for item, node in enumerate(self._results):
            renamed[node] = replace(
                node, name="item", function=item_of, arguments={"results": whole, "item": item}
            )
        return [whole, *(renamed[node] for node in self._results)]

    def forward(self, given: Sequence[Tensor]) -> tuple[Tensor, ...]:
        tape = self._planner.tape
        for crossing, values in zip(self._inputs, given, strict=True):
            crossing.fill(values)
        tape.luck.contents[0] = int(torch.randint(2**31, ()))
        self._forward.run()
        for tensor, crossing in self._statistics:
            tensor.copy_(crossing.tensor)
        return tuple(rows.tensor.contiguous().detach() for rows in self._outputs)

    def backward(self, gradients: Sequence[Tensor]) -> list[Tensor | None]:
        for rows, gradient in zip(self.of_outputs, gradients, strict=True):
            if rows:
                rows.fill(gradient)
        self._backward.run()
        return [crossing.tensor if crossing else None for crossing in self._of_inputs]


class _OnKernels(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stretch: _Stretch, *given: Tensor) -> tuple[Tensor, ...]:
        ctx.stretch, results = stretch, stretch.forward(given)
        pairs = zip(results, stretch.of_outputs, strict=True)
        ctx.mark_non_differentiable(*(result for result, rows in pairs if rows is None))
        return results

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.stretch.backward(gradients)
