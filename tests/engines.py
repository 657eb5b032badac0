"""Short runs in this process, on whichever engine the trainer would choose."""

from dataclasses import replace
from functools import cache

import pytest
import torch
from torch.nn.functional import cross_entropy
from zoo import blueprint_of, make, rules_with

from dlcg.blueprint.model import Model
from dlcg.contest.shape import DataShape
from dlcg.kernels.compiler import compile_kernels
from dlcg.kernels.target import host
from dlcg.protocol.jobs import TrainJob
from dlcg.worker.training.batches import Pixels, draw_epoch, load_examples
from dlcg.worker.training.kernel_engine import KernelEngine
from dlcg.worker.training.optimiser import learning_rate
from dlcg.worker.training.trainer import choose_engine, train

SEED = 7


@cache
def kernels(**changes):
    target = replace(host(), **changes)
    return target, compile_kernels(target)


class Run:
    """Three steps, the last on a short batch, and then the scores of one batch."""

    def __init__(self, expression, threads=2, target=None, tuned=True, gpu=None, **recipe):
        self.rules = rules = rules_with(**{"epochs": 1, "lr": 1e-4} | recipe)
        batch = rules.recipe.batch
        shape = DataShape((3, 32, 32), 10, train_size=3 * batch - 1, test_size=batch)
        self.module = make(expression)
        self.blueprint, self.originals = blueprint_of(self.module, rules, shape)
        code = kernels(**target or {})
        job = TrainJob(rules, shape, SEED, None, threads, gpu, tuned, code)
        self.data, self.model = (
            load_examples(job),
            Model(self.blueprint, "cpu" if gpu is None else gpu),
        )
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        self.engine = choose_engine(job, self.model, self.data)
        self.losses = train(self.engine, shape.train_size, rules.recipe, SEED, lambda *_: None, {})
        self.scores = (
            self.engine.scores(torch.arange(batch, device=self.engine.device)).cpu().clone()
        )
        torch.set_num_threads(before)
        self.exact = isinstance(self.engine, KernelEngine)

    @property
    def tensors(self):
        held = self.engine.weights if self.exact else {}
        return [
            torch.as_tensor(held[node].buffer.contents[held[node].offsets])
            if node in held
            else node.tensor.detach().cpu()
            for node in self.model.stored
        ]

    def in_plain_pytorch(self):
        """Trains the module itself with torch.optim, and gives its losses."""
        recipe, module, data = self.rules.recipe, self.module.train(), self.data
        settings = {"weight_decay": recipe.weight_decay}
        if recipe.optimiser == "sgd":
            optimiser = torch.optim.SGD(
                module.parameters(), 1, recipe.momentum, nesterov=recipe.nesterov, **settings
            )
        else:
            kind = torch.optim.Adam if recipe.optimiser == "adam" else torch.optim.AdamW
            optimiser = kind(module.parameters(), **settings)
        torch.manual_seed(SEED)
        shuffler, images = (
            torch.Generator().manual_seed(SEED),
            Pixels(data.train_images, self.rules.data),
        )
        losses = [0] * recipe.epochs
        for epoch in range(recipe.epochs):
            batches = draw_epoch(len(data.labels), recipe, shuffler).split(recipe.batch)
            for step, draws in enumerate(batches, 3 * epoch):
                optimiser.param_groups[0]["lr"] = learning_rate(recipe, step, 3 * recipe.epochs)
                optimiser.zero_grad()
                scores, labels = module(images.augmented(draws, recipe)), data.labels[draws[:, 0]]
                loss = cross_entropy(scores, labels, label_smoothing=recipe.label_smoothing)
                loss.backward()
                optimiser.step()
                losses[epoch] += loss.item() * len(draws) / len(data.labels)
        return losses

    @torch.no_grad()
    def plain_scores(self):
        torch.manual_seed(SEED + 1)
        return self.module.eval()((self.data.test_images / 255 - 0.5) / 0.5)

    def assert_like_plain_pytorch(self, within=0.02):
        """`within` is a share of how far training has moved each tensor."""
        assert self.losses == pytest.approx(self.in_plain_pytorch(), rel=within / 20)
        for ours, theirs, first in zip(
            self.tensors, self.originals, self.blueprint.tensors, strict=True
        ):
            if first.is_floating_point():
                allowed = within * (theirs - first).norm() + 3e-7 * first.norm() + 1e-7
                assert (ours - theirs).norm() <= allowed
        scores = self.plain_scores()
        assert (self.scores - scores).norm() <= within * scores.norm()
