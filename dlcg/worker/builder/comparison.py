"""Running a module beside its blueprint, to refuse one that the blueprint would misrepresent.

This protects honest players. Fairness does not rest on it: only the blueprint is ever scored.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from dlcg.blueprint.format import Blueprint
from dlcg.blueprint.model import Model
from dlcg.contest.shape import DataShape
from dlcg.worker.builder.tracing import not_capturable

_STEPS = 2
_ADVICE = {
    "outputs": "Keep Python counters, NumPy arrays, changing attributes and copies of weights "
    "out of forward.",
    "gradients": "Use no backward hook or custom backward pass, and detach no parameter.",
    "buffers": "Update buffers in place, with tensor operations.",
    "weights": "Share a weight by using the same Parameter, not its `.data`.",
}


def compare(
    module: torch.nn.Module, blueprint: Blueprint, originals: list[Tensor], shape: DataShape
) -> None:
    if any(tensor._backward_hooks or tensor._post_accumulate_grad_hooks for tensor in originals):
        raise not_capturable(f"A gradient hook cannot be captured. {_ADVICE['gradients']}")
    model = Model(blueprint)
    own = [tensor for tensor, kept in zip(originals, blueprint.plan.trainable, strict=True) if kept]
    captured = {id(tensor) for tensor in own}
    trained = (each for each in module.parameters() if each.requires_grad and not is_lazy(each))
    missed = [each for each in trained if id(each) not in captured]
    for (training, batch), graph in model.graphs.items():
        module.train(training)
        for _ in range(_STEPS):
            images = torch.randn(batch, *shape.image)
            state = torch.get_rng_state()
            outputs, gradients = _step(module, own + missed, images, training)
            torch.set_rng_state(state)
            copy, copy_gradients = _step(graph.runner(), model.parameters, images, training)
            _require_equal("outputs", [outputs], [copy])
            _require_equal("gradients", gradients, copy_gradients + [None] * len(missed))
            _require_equal("buffers", [*originals], [*model.tensors])
            _nudge(own, model.parameters, gradients)
            _require_equal("weights", [*originals], [*model.tensors])


@torch.no_grad()
def _nudge(own: list[Tensor], copies: list[Tensor], gradients: list[Tensor | None]) -> None:
    """Move the weights as training would, which shows any that has a second name or a copy."""
    for weight, copy, gradient in zip(own, copies, gradients, strict=False):
        if gradient is not None:
            step = torch.randn_like(copy) * (copy.abs().mean() + 0.01) / 10
            weight.add_(step)
            copy.add_(step)


def _step(
    forward: Callable[[Tensor], Tensor], parameters: list[Tensor], images: Tensor, training: bool
) -> tuple[Tensor, list[Tensor | None]]:
    with torch.set_grad_enabled(training):
        outputs = forward(images.clone())
    if not (parameters and training and outputs.requires_grad):
        return outputs, [None] * len(parameters)
    # Of one number, since checking the shape of a given gradient would import SymPy.
    loss = (outputs * torch.randn_like(outputs)).sum()
    return outputs, [*torch.autograd.grad(loss, parameters, allow_unused=True)]


def _require_equal(what: str, own: list[Tensor | None], copied: list[Tensor | None]) -> None:
    if not all(map(_close, own, copied, strict=False)):
        raise not_capturable(
            f"The model's {what} differ from those of its captured graph. {_ADVICE[what]}"
        )


def _close(own: Tensor | None, copied: Tensor | None) -> bool:
    if own is None or copied is None:
        return own is copied
    if own.shape != copied.shape or own.dtype != copied.dtype:
        return False
    if torch.equal(own, copied):
        return True
    # A blueprint stores its tensors contiguously, which can change the rounding.
    scale = float(own.detach().abs().nan_to_num(0, 0).max()) if own.is_floating_point() else 0
    return torch.allclose(own, copied, rtol=1e-4, atol=1e-4 * scale, equal_nan=True)
