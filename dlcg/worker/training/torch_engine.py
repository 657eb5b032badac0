"""Training on torch's own operators: on a GPU, untuned, or around what the kernels cannot do."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dlcg.blueprint.model import Model
from dlcg.contest.rules import Rules
from dlcg.worker.training.batches import Examples, Pixels
from dlcg.worker.training.optimiser import Optimiser
from dlcg.worker.training.replay import Replay


class TorchEngine:
    def __init__(self, model: Model, data: Examples, rules: Rules, seed: int, fused: bool) -> None:
        torch.manual_seed(seed)
        self.device, self._model, self._recipe, self._seed = model.device, model, rules.recipe, seed
        self._train_images = Pixels(data.train_images.to(self.device), rules.data)
        self._test_images = Pixels(data.test_images.to(self.device), rules.data)
        self._labels = data.labels.to(self.device)
        self._forward = {key: graph.runner() for key, graph in model.graphs.items()}
        self._optimiser = Optimiser(model.parameters, rules.recipe, self.device, fused)
        self._loss = torch.zeros((), dtype=torch.float64, device=self.device)
        # A graph would repeat one learning rate for ever, unless that is read from the card.
        replays = self._optimiser.rate_is_on_card and model.parameters
        self._replay = Replay(self._step) if replays else None

    @property
    def replayed(self) -> bool:
        return self._replay is not None and self._replay.has_recorded

    def step(self, draws: Tensor, rate: float) -> None:
        self._optimiser.set_rate(rate)
        (self._replay or self._step)(draws)

    def loss_so_far(self) -> float:
        return self._loss.item()

    def forget_loss(self) -> None:
        self._loss.zero_()

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Scoring within this leaves later steps their luck."""
        seed = self._seed
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            yield
        self._seed = seed

    @torch.no_grad()
    def scores(self, indices: Tensor) -> Tensor:
        """No batch may leave anything behind for a later one, even in the random generator."""
        self._seed += 1
        torch.manual_seed(self._seed)
        before = [(buffer, buffer.clone()) for buffer in self._model.buffers]
        scores: Tensor = self._forward[False, len(indices)](
            self._test_images.scaled(indices)
        ).clone()
        for buffer, value in before:
            buffer.copy_(value)
        return scores

    def _step(self, draws: Tensor) -> None:
        scores = self._forward[True, len(draws)](self._train_images.augmented(draws, self._recipe))
        labels = self._labels[draws[:, 0]]
        loss = cross_entropy(scores, labels, label_smoothing=self._recipe.label_smoothing)
        self._optimiser.step(loss)
        self._loss.add_(loss.detach(), alpha=len(draws))
