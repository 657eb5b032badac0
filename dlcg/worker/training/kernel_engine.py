"""Training wholly on the kernels, which gives the same bits on every processor."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from dlcg.blueprint.model import Graph, Model, Node
from dlcg.contest.rules import Rules
from dlcg.kernels import recipe
from dlcg.kernels.compiler import Library
from dlcg.kernels.kernel import Crew
from dlcg.kernels.memory import Array, Buffer, aligned_zeros
from dlcg.kernels.program import Program, lay_out
from dlcg.kernels.target import Target
from dlcg.worker.training.batches import Examples, levels_of
from dlcg.worker.training.planning.movement import copied
from dlcg.worker.training.planning.planner import Planner
from dlcg.worker.training.planning.rules import RULES
from dlcg.worker.training.planning.tape import WIDEST, Lanes, Tape, Unsupported, Weight

_ANY_CREW = Crew(Target("", "", "", WIDEST), threads=1)


def obstacle(model: Model) -> Node | None:
    """The first call in a prepared model that the kernels cannot do. No machine changes this."""
    weights: dict[Node, Weight] = {}
    for (training, batch), graph in model.graphs.items():
        tape = Tape(_ANY_CREW, batch, Buffer.lasting(1, np.int64))
        try:
            _plan_forward(tape, graph, training, weights, tape.fresh(graph.images.shape[1:], False))
        except _Blocked as blocked:
            return blocked.node
        except Unsupported:
            return graph.images
    return None


class _Blocked(Exception):
    def __init__(self, node: Node) -> None:
        self.node = node


def _plan_forward(
    tape: Tape, graph: Graph, training: bool, weights: dict[Node, Weight], images: Lanes
) -> Lanes:
    planner = Planner(tape, graph, training, weights, whole=True)
    planner.values[graph.images] = images
    node = graph.output
    try:
        for node in graph.calls:
            planner.plan(node, RULES.get(node.name))
        node = graph.output
        return planner.lanes(node)
    except Unsupported as error:
        raise _Blocked(node) from error


class KernelEngine:
    device = torch.device("cpu")
    replayed = False

    def __init__(
        self, model: Model, data: Examples, rules: Rules, seed: int, library: Library, threads: int
    ) -> None:
        self._rules, self._threads, self._library = rules, threads, library
        self._labels = data.labels.numpy().astype(np.float32)
        most = max(batch for _, batch in model.graphs) + WIDEST
        self._draws, self._luck = Buffer.lasting(4 * most, np.int64), Buffer.lasting(1, np.int64)
        self._batch_labels, self._losses = Buffer.lasting(most), Buffer.lasting(most, np.float64)
        self._settings = Buffer.lasting(len(recipe.SETTINGS))
        self._levels = Buffer.holding(levels_of(rules.data, data.train_images.shape[1]).numpy())
        # Far apart, so that two seeds never meet the same masks.
        self._luck.contents[0] = seed * 2_654_435_761
        self._betas_so_far = (1.0, 1.0)
        self.weights: dict[Node, Weight] = {}
        self._states: dict[Weight, list[Buffer]] = {}
        self._scores: dict[int, Array] = {}

        tapes = {
            (training, batch): self._plan(graph, training, batch, data)
            for (training, batch), graph in model.graphs.items()
        }
        for node, weight in self.weights.items():
            assert node.tensor is not None
            weight.buffer.contents[weight.offsets] = node.tensor.detach().numpy()
        # Nothing outlasts a step but the weights, so every program can use the same memory.
        layouts = {key: lay_out(tape.phases) for key, tape in tapes.items()}
        shared = aligned_zeros(max(size for _, size in layouts.values()))
        self._programs = {
            key: Program(library, tape.phases, layouts[key][0], shared, threads)
            for key, tape in tapes.items()
        }

    def step(self, draws: Tensor, rate: float) -> None:
        settings, chosen = self._rules.recipe, draws.numpy()
        first, second = self._betas_so_far
        self._betas_so_far = first, second = first * settings.momentum, second * recipe.ADAM_BETA
        self._settings.contents[:] = (
            rate,
            settings.momentum,
            settings.weight_decay,
            1 - first,
            1 - second,
        )
        self._batch_labels.contents[: len(chosen)] = self._labels[chosen[:, 0]]
        self._run(True, chosen)

    def loss_so_far(self) -> float:
        # NumPy's order of summing depends on the processor.
        return math.fsum(self._losses.contents.tolist())

    def forget_loss(self) -> None:
        self._losses.contents[:] = 0

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Scoring within this leaves later steps their luck."""
        luck = int(self._luck.contents[0])
        yield
        self._luck.contents[0] = luck

    def scores(self, indices: Tensor) -> Tensor:
        draws = np.zeros((len(indices), 4), np.int64)
        draws[:, 0] = indices.numpy()
        self._run(False, draws)
        by_block = self._scores[len(indices)]
        return torch.from_numpy(by_block.swapaxes(1, 2).reshape(-1, by_block.shape[1]))[
            : len(indices)
        ]

    def _run(self, training: bool, draws: Array) -> None:
        self._draws.contents[: draws.size] = draws.ravel()
        self._luck.contents[0] += 1
        self._programs[training, len(draws)].run()

    def _plan(self, graph: Graph, training: bool, batch: int, data: Examples) -> Tape:
        crew = Crew(self._library.target, self._threads)
        tape, settings = Tape(crew, batch, self._luck), self._rules.recipe
        pixels = (data.train_images if training else data.test_images).numpy()
        images = tape.fresh(pixels.shape[1:], needs_grad=False)
        shift = settings.shift if training else 0
        tape.run(
            recipe.draw_batch(crew, pixels, self._levels, self._draws, batch, shift, images.buffer)
        )
        scores = _plan_forward(tape, graph, training, self.weights, images)
        if not training:
            kept = tape.fresh(scores.slots.shape, needs_grad=False)
            kept.buffer.array = aligned_zeros(kept.buffer.size)
            copied(tape, scores, scores.slots, kept)
            self._scores[batch] = kept.buffer.contents.reshape(tape.blocks, -1, crew.target.lanes)
            return tape

        gradient = Buffer(scores.buffer.size)
        loss = (self._batch_labels, settings.label_smoothing, self._losses, gradient)
        tape.run(recipe.cross_entropy(crew, batch, scores.buffer, scores.slots, *loss))
        if scores.needs_grad:
            scores.store.readers += 1
            tape.hand_on(scores.store, gradient)
        tape.run_backward()
        optimiser = "nesterov" if settings.nesterov else settings.optimiser
        updates = [
            recipe.update(crew, optimiser, self._settings, total, self._state(weight))
            for weight in self.weights.values()
            if (total := tape.gradient_of(weight))
        ]
        tape.run(*updates)
        return tape

    def _state(self, weight: Weight) -> list[Buffer]:
        """SGD leaves the squares alone, and memory that is never touched costs nothing."""
        if weight not in self._states:
            moments = [Buffer.lasting(weight.buffer.size) for _ in range(2)]
            self._states[weight] = [weight.buffer, *moments]
        return self._states[weight]
