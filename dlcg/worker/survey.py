"""Checking a blueprint against the course and counting its cost, where no entry code runs."""

from collections import Counter, defaultdict
from typing import Any

import torch
from msgspec.structs import asdict
from torch import Tensor

from dlcg.blueprint.format import Blueprint, malformed, too_large
from dlcg.blueprint.model import Model, Node
from dlcg.blueprint.operators import memory_of, tensors_in, written_arguments
from dlcg.blueprint.shapes import infer
from dlcg.contest import limits
from dlcg.contest.costs import Cost, Survey
from dlcg.contest.shape import DataShape, forward_calls
from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.protocol.jobs import Surveyed, SurveyJob
from dlcg.worker.blame import blaming_the_model
from dlcg.worker.flops import elements_touched, flops, steps_within

_OPTIMISER_FLOPS = 4
# Parameters, gradients and two optimiser states; activations, their gradients and scratch.
_COPIES_OF_STATE, _COPIES_OF_ACTIVATIONS = 5, 3


def survey(job: SurveyJob, blueprint: Blueprint) -> Surveyed:
    wanted = forward_calls(job.rules, job.shape)
    if sorted((graph.training, graph.batch) for graph in blueprint.plan.graphs) != sorted(wanted):
        raise malformed("its graphs are not for this course's batch sizes")
    model = Model(blueprint)
    trained = _count(model.parameters)
    rows = {
        (graph, place): row
        for graph, owners in enumerate(job.owners)
        for place, row in enumerate(owners)
    }
    total: Counter[str] = Counter()
    by_row: dict[int, Counter[str]] = defaultdict(Counter)
    activation_bytes = 0
    learning: set[int] = set()
    for (training, batch), count in wanted.items():
        costs, written = _measure(model, training, batch, job.shape)
        for position, cost in costs.items():
            for sums in (total, by_row[rows.get(position, -1)]):
                sums.update({name: amount * count for name, amount in cost.items()})
        total["flops"] += _OPTIMISER_FLOPS * trained * training * count
        activation_bytes = max(activation_bytes, sum(cost["bytes"] for cost in costs.values()))
        learning |= written if training else set()
    # A buffer that training writes to can learn as well as any parameter.
    kept = _count([buffer for buffer in model.buffers if memory_of(buffer) in learning])
    state_bytes = sum(tensor.nbytes for tensor in model.tensors)
    memory = _COPIES_OF_STATE * state_bytes + _COPIES_OF_ACTIVATIONS * activation_bytes
    whole = Survey(
        **asdict(_cost(total)),
        parameters=trained + kept,
        in_buffers=kept,
        operations=total["operations"],
        memory_bytes=memory,
    )
    return Surveyed(whole, {row: _cost(sums) for row, sums in by_row.items()})


def _cost(sums: Counter[str]) -> Cost:
    # A result holds no larger number, and no budget allows one.
    return Cost(*(min(sums[name], 2**62) for name in Cost.__struct_fields__))


def _count(tensors: list[Tensor]) -> int:
    return sum(tensor.numel() * (1 + tensor.is_complex()) for tensor in tensors)


def _measure(
    model: Model, training: bool, batch: int, shape: DataShape
) -> tuple[dict[tuple[int, int], Counter[str]], set[int]]:
    """The cost of each operation in one forward call, and the memory that the call writes to."""
    costs: dict[tuple[int, int], Counter[str]] = {}
    changed: set[int] = set()
    parameter_memory = {memory_of(tensor) for tensor in model.parameters if tensor.numel()}
    layouts = [(tensor.shape, tensor.stride()) for tensor in model.tensors]

    def call(node: Node, arguments: dict[str, Any]) -> Any:
        assert node.function
        if node.name == "item":
            with blaming_the_model():
                return node.function(**arguments)
        written = tensors_in([arguments.get(name) for name in written_arguments(node.function)])
        if any(memory_of(tensor) in parameter_memory for tensor in written):
            raise Refusal(
                Verdict.SELF_TRAINING,
                "The model changes its own parameters in forward. Only the course's optimiser may.",
            )
        masks = tensors_in(arguments.get("indices")) if node.name == "index" else []
        if any(mask.dtype.itemsize == 1 for mask in masks):
            raise Refusal(
                Verdict.NOT_CAPTURABLE,
                "Indexing with a mask gives a shape that depends on the images. Use torch.where.",
            )
        with blaming_the_model():
            result = infer(node.function, arguments)
        # A norm that is not training only reads its running statistics.
        if "running_mean" not in arguments or arguments.get("training", True):
            changed.update(map(memory_of, written))
        read = {memory_of(tensor) for tensor in tensors_in(list(arguments.values()))}
        fresh = [tensor for tensor in tensors_in(result) if memory_of(tensor) not in read]
        assert node.position
        costs[node.position] = Counter(
            operations=1,
            steps=steps_within(node.name, arguments, result),
            bytes=sum(tensor.nbytes for tensor in fresh),
            # A view costs nothing until something reads it, but tuning may turn it into a copy.
            flops=flops(node.name, arguments, result),
            elements=elements_touched(arguments, result) if fresh or written else 0,
        )
        return result

    with torch.set_grad_enabled(training):
        output = model.graphs[training, batch].runner(call)(torch.randn(batch, *shape.image))
    check_output(output, batch, shape.classes)
    if layouts != [(tensor.shape, tensor.stride()) for tensor in model.tensors]:
        raise Refusal(
            Verdict.NOT_CAPTURABLE,
            "The model reshapes one of its buffers in place, so its steps differ. Keep its shape.",
        )
    if any(buffer.requires_grad for buffer in model.buffers):
        raise Refusal(
            Verdict.NOT_CAPTURABLE,
            "The model keeps a gradient's history in a buffer, so each step is longer than the "
            "last. Detach what it writes there.",
        )
    return costs, changed


def check_output(output: object, batch: int, classes: int) -> None:
    wanted = f"The model must return a score for each class, of shape [{batch}, {classes} or more]"
    if not isinstance(output, Tensor):
        raise Refusal(Verdict.SHAPE_ERROR, f"{wanted}, but it returns a {type(output).__name__}.")
    if output.dim() != 2 or len(output) != batch:
        hint = " End it with Flatten()." if output.dim() > 2 else ""
        raise Refusal(Verdict.SHAPE_ERROR, f"{wanted}, but it returns {list(output.shape)}.{hint}")
    if not output.is_floating_point():
        raise Refusal(Verdict.SHAPE_ERROR, f"{wanted} and type float, not {output.dtype}.")
    if output.shape[1] < classes:
        raise Refusal(
            Verdict.TOO_FEW_OUTPUTS,
            f"The model gives {output.shape[1]} outputs an image, but there are {classes} classes. "
            f"Give its last layer {classes} or more.",
        )
    if output.shape[1] > limits.OUTPUTS:
        raise too_large(f"{limits.OUTPUTS:,} outputs an image")
