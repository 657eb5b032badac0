"""Tuning changes no output, gradient or buffer beyond rounding."""

import pytest
import torch
from zoo import MODELS, SHAPE, blueprint_of, make

from dlcg.blueprint.model import Model
from dlcg.training.passes import CPU_PASSES, annotate, purify, tune

# A random mask is drawn in memory order, so another layout draws another, equally good, mask.
DETERMINISTIC = [
    each for each in MODELS if not any(word in each for word in ("Dropout", "RReLU", "randn_like"))
]


def behaviour(model):
    """Outputs, gradients and buffers of every graph."""
    seen = []
    for (training, batch), graph in model.graphs.items():
        torch.manual_seed(3)
        images = torch.randn(batch, *SHAPE.image).to(model.device)
        with torch.set_grad_enabled(training):
            outputs = graph.runner()(images)
        seen.append([outputs])
        if training:
            loss = (outputs * torch.randn(outputs.shape).to(model.device)).sum()
            seen.append(torch.autograd.grad(loss, model.parameters, materialize_grads=True))
        seen += [[buffer.clone()] for buffer in model.buffers]
    return [torch.cat([tensor.flatten() for tensor in group]).double().cpu() for group in seen]


def assert_alike(ours, theirs):
    for changed, original in zip(behaviour(ours), behaviour(theirs), strict=True):
        assert (changed - original).norm() <= 1e-3 * original.norm() + 1e-6


def calls(model):
    nodes = (node for graph in model.graphs.values() for node in graph.calls)
    return [(node.name, node.function) for node in nodes]


@pytest.mark.parametrize("expression", DETERMINISTIC)
def test_all_passes_together(expression):
    blueprint, _ = blueprint_of(make(expression))
    tuned = Model(blueprint)
    tune(tuned, SHAPE.image)
    assert_alike(tuned, Model(blueprint))


@pytest.mark.parametrize("rewrite", CPU_PASSES, ids=lambda rewrite: rewrite.__name__)
def test_each_pass_alone(rewrite):
    blueprint, _ = blueprint_of(
        make(
            "net(Conv2d(3,35,3),BatchNorm2d(35),ReLU(),MaxPool2d(2),"
            "Conv2d(35,35,5,groups=35,padding=2),ReLU(),AdaptiveAvgPool2d(15),Conv2d(35,150,2))"
        )
    )
    model = Model(blueprint)
    annotate(model, SHAPE.image)
    assert purify(model)
    before = calls(model)
    rewrite(model)
    assert calls(model) != before
    assert_alike(model, Model(blueprint))


def test_tuned_dropout_still_drops_its_share():
    model = Model(blueprint_of(make("Sequential(Conv2d(3,9,3),Dropout(.25,True),Flatten())"))[0])
    tune(model, SHAPE.image)
    outputs = model.graphs[True, 8].runner()(torch.randn(8, *SHAPE.image))
    assert (outputs == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
