"""The course's optimiser and schedule.

Built on torch's functional optimisers, because making a `torch.optim.Optimizer` imports the
compiler, which takes longer than training a small model.
"""

import math

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from dlcg.contest.rules import Recipe


def learning_rate(recipe: Recipe, step: int, steps: int) -> float:
    warmup = round(recipe.warmup * steps)
    if step < warmup:
        return recipe.lr * (step + 1) / warmup
    done = (step - warmup) / (steps - warmup)
    if recipe.schedule == "cosine":
        return recipe.lr * (1 + _cosine(math.pi * done)) / 2
    return recipe.lr * (1 - done if recipe.schedule == "linear" else 1)


def _cosine(angle: float) -> float:
    """By its series, up to pi, since C libraries round their cosines differently."""
    total = 1.0
    for n in range(30, 0, -2):
        total = 1 - total * angle * angle / (n * (n - 1))
    return total


class Optimiser:
    def __init__(
        self, parameters: list[Tensor], recipe: Recipe, device: torch.device, fused: bool
    ) -> None:
        self._parameters, self._recipe = parameters, recipe
        self._fused = fused and all(each.dtype == torch.float32 for each in parameters)
        # A CUDA graph replays fixed arguments, so there the rate is read from a tensor.
        self.rate_is_on_card = device.type == "cuda" and self._fused
        self._rate: float | Tensor = torch.zeros((), device=device) if self.rate_is_on_card else 0.0
        self._momenta = [torch.zeros_like(each) for each in parameters]
        if recipe.optimiser != "sgd":
            self._squares = [torch.zeros_like(each) for each in parameters]
            self._counts = [
                torch.zeros((), device=device if self.rate_is_on_card else "cpu")
                for _ in parameters
            ]

    def set_rate(self, rate: float) -> None:
        if isinstance(self._rate, Tensor):
            self._rate.fill_(rate)
        else:
            self._rate = rate

    def step(self, loss: Tensor) -> None:
        if not loss.requires_grad:
            return
        # Unlike autograd.grad, backward gives each gradient its parameter's layout.
        torch.autograd.backward(loss, inputs=self._parameters)
        used = [index for index, each in enumerate(self._parameters) if each.grad is not None]
        parameters = [self._parameters[index] for index in used]
        gradients = [each.grad for each in parameters if each.grad is not None]
        with torch.no_grad():
            self._update(used, parameters, gradients)
        for parameter in parameters:
            parameter.grad = None

    def _update(self, used: list[int], parameters: list[Tensor], gradients: list[Tensor]) -> None:
        recipe = self._recipe
        momenta = [self._momenta[index] for index in used]
        if recipe.optimiser == "sgd":
            sgd(
                parameters,
                gradients,
                [*momenta] if recipe.momentum else [None] * len(used),
                foreach=False,
                fused=self._fused,
                weight_decay=recipe.weight_decay,
                momentum=recipe.momentum,
                lr=self._rate,
                dampening=0,
                nesterov=recipe.nesterov,
                maximize=False,
            )
        else:
            adam(
                parameters,
                gradients,
                momenta,
                [self._squares[index] for index in used],
                [],
                [self._counts[index] for index in used],
                foreach=False,
                fused=self._fused,
                has_complex=any(each.is_complex() for each in parameters),
                decoupled_weight_decay=recipe.optimiser == "adamw",
                amsgrad=False,
                beta1=recipe.momentum,
                beta2=0.999,
                lr=self._rate,
                weight_decay=recipe.weight_decay,
                eps=1e-8,
                maximize=False,
            )
