"""The shipped training, optimiser included, computes what plain PyTorch does."""

import random

import numpy as np
import pytest
import torch
from engines import Run
from random_models import draw_model
from zoo import ACTIVATIONS, DETERMINISTIC

from dlcg.kernels.contraction import Axis, Contraction
from dlcg.kernels.finish import Output
from dlcg.kernels.kernel import Crew
from dlcg.kernels.memory import Buffer, OutOfBounds
from dlcg.kernels.target import host

GOLFERS_LAYERS = [
    *(
        f"{name}()"
        for name in ACTIVATIONS
        if "Dropout" not in name and name not in ("RReLU", "LazyInstanceNorm2d")
    ),
    *(
        "Softmax(1)",
        "Softmin(2)",
        "LogSoftmax(-1)",
        "Threshold(.1,.3)",
        "PReLU(32)",
        "GELU('tanh')",
    ),
    *(
        "ReLU(True)",
        "ELU(.7,True)",
        "CELU(.6)",
        "Softplus(2,1)",
        "GLU(1)",
        "GLU(2)",
        "Hardtanh(-.2,.3)",
    ),
    *(
        "MaxPool2d(3,2,1,ceil_mode=True)",
        "MaxPool2d(2,1,0,2)",
        "MaxPool3d((3,2,1))",
        "AvgPool3d(3,2,1)",
    ),
    *("AvgPool2d(3,2,1,True)", "AvgPool2d(3,2,1,True,False)", "AvgPool2d(2,divisor_override=3)"),
    *("AdaptiveAvgPool2d((3,13))", "AdaptiveMaxPool2d(4)", "AdaptiveMaxPool3d(3)", "Upsample(13)"),
    *(
        "Conv2d(32,7,(2,3),(3,1),(2,0),(1,2))",
        "Conv2d(32,40,4,padding='same')",
        "Conv2d(32,32,1,3,2)",
    ),
    *("Conv2d(32,64,3,2,1,groups=32)", "Conv2d(32,34,3,groups=2,bias=False)", "Linear(10,33)"),
    *(
        "Conv2d(32,4,3,1,1,padding_mode='reflect')",
        "ConvTranspose2d(32,6,3,2,1,1,2)",
        "PixelShuffle(2)",
    ),
    *(
        "Conv2d(32,81,3),Conv2d(81,64,3,1,1),GELU()",
        "Conv2d(32,99,1),Conv2d(99,99,3,1,(2,1),bias=False),ReLU()",
    ),
    "Conv2d(32,64,1),Sequential(Conv2d(64,64,3,1,1),MaxPool2d(2))*3",
    "Flatten(2),Conv1d(32,5,7,3,2,2),BatchNorm1d(5),MaxPool1d(2),AdaptiveAvgPool1d(5)",
    "Unflatten(1,(2,16)),Conv3d(2,9,3,(2,1,2),1),BatchNorm3d(9),ReLU()",
    "Flatten(),LazyLinear(9),BatchNorm1d(9),PReLU(9)",
    "Sequential(Conv2d(32,32,3,1,1),BatchNorm2d(32),ReLU())*2",
    "Fn(lambda x,c:(x+c(x)).relu()*x-x/(2+x*x),Conv2d(32,32,1))",
    "Fn(lambda x:x.mean((2,3),True)*x.sum(1,True)+x[:,:5].prod(1,True)-x.relu().amax(3,True))",
    "Fn(lambda x,w:1-x*w+w,Parameter(torch.rand(32,1,10)))",
    "Fn(lambda x,w:x.mT@w,Parameter(torch.rand(10,3)))",
    "Fn(lambda x:torch.cat([x.flip(3),x.detach()*x,*x.chunk(2,1)],1).permute(0,3,1,2))",
]
DRAWN = [draw_model(random.Random(seed), (3, 5, 9, 10, 20), dropout=False) for seed in range(30)]


@pytest.mark.parametrize("expression", DETERMINISTIC)
def test_any_model(expression):
    Run(expression).assert_like_plain_pytorch()


@pytest.mark.parametrize("layer", GOLFERS_LAYERS)
def test_golfers_layers_run_wholly_on_the_kernels(layer):
    run = Run(f"net(Conv2d(3,32,3,3),Fn(lambda x:x*3),{layer})", batch=19)
    assert run.exact
    run.assert_like_plain_pytorch(within=0.005)


@pytest.mark.parametrize("threads", [1, 3, 8])
@pytest.mark.parametrize("expression", ["net(Conv2d(3,9,3),Conv2d(9,99,1,2))", *DRAWN])
def test_random_models_at_odd_batch_sizes(expression, threads):
    batch = random.Random(f"{expression}{threads}").choice((3, 7, 17, 37))
    run = Run(expression, threads, batch=batch, weight_decay=0.01)
    assert run.exact
    run.assert_like_plain_pytorch()


@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize(
    "recipe",
    [
        {"momentum": 0, "flip": True},
        {"nesterov": True, "weight_decay": 0.1, "schedule": "linear", "warmup": 0.3, "shift": 40},
        {"optimiser": "adamw", "weight_decay": 0.1, "schedule": "cosine", "label_smoothing": 0.1},
        {"optimiser": "adam", "weight_decay": 0.1},
        {"flip": True, "shift": 3},
    ],
    ids=str,
)
def test_every_recipe(recipe, tuned):
    run = Run("net(Conv2d(3,4,3,3),Tanh())", tuned=tuned, epochs=2, lr=0.01, **recipe)
    run.assert_like_plain_pytorch(within=0.001)


@pytest.mark.parametrize(
    "name", ["ELU", "GELU", "LogSigmoid", "Mish", "Sigmoid", "SiLU", "Softplus", "Tanh"]
)
@pytest.mark.parametrize("scale", [1e-4, 9, 1e4])
def test_activations_are_as_close_as_float32_allows(name, scale):
    run = Run(f"Fn(lambda x,a:a(x.flatten(1)*{scale}),{name}())")
    images = (run.data.test_images / 255 - 0.5) / 0.5
    with torch.no_grad():
        right = run.module.layers[0]((images.flatten(1) * scale).double())
    assert torch.allclose(run.scores.double(), right, rtol=1e-6, atol=5e-7 * min(1, scale))


def always_training(layer):
    return f"Fn(lambda x,d:d.train()(x*0-1).flatten(1),{layer})"


@pytest.mark.parametrize(
    "layer",
    [
        "Dropout(.25,True)",
        "Dropout2d(.3)",
        "AlphaDropout(.2)",
        "FeatureAlphaDropout(.4)",
        "RReLU()",
    ],
)
def test_random_layers_have_pytorchs_distribution(layer):
    run = Run(always_training(layer), batch=999)
    theirs = run.module(torch.zeros(999, 3, 32, 32))
    assert run.exact
    for statistic in (torch.mean, torch.std, torch.min, torch.max, lambda x: x.mean(1).std()):
        assert statistic(run.scores).item() == pytest.approx(statistic(theirs).item(), abs=0.04)


def test_dropout_masks_are_independent_across_images_features_and_steps():
    run = Run(always_training("Dropout()"), batch=99)
    mask, later = run.scores + 1, run.engine.scores(torch.arange(99)) + 1
    for product in (mask * later, mask[1:] * mask[:-1], mask[:, 1:] * mask[:, :-1]):
        assert abs(product.mean()) < 0.01


def test_a_value_detached_on_the_kernels_stays_detached_in_torch():
    run = Run(
        "net(Conv2d(3,4,3,3),Fn(lambda x,b:x*b.add_(x.detach().std()),buffer=torch.ones(())))"
    )
    assert not run.model.buffers[0].requires_grad


def test_attention_with_dropout_that_drops_nothing():
    attend = "functional.scaled_dot_product_attention(c(x),x,-x,dropout_p=1e-12,scale=.3)"
    Run(f"Fn(lambda x,c:{attend}.flatten(1),Conv2d(3,3,1))").assert_like_plain_pytorch()


def test_dropout_among_torchs_operators_drops_its_share():
    run = Run("Fn(lambda x,d:d.train()(x.cos()*0+3).flatten(1),Dropout(.25))")
    assert (run.exact, run.scores.unique().tolist()) == (False, [0, 4])
    assert run.scores.mean().item() == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize("axis", ["rows", "columns", "terms", "repeats"])
@pytest.mark.parametrize("offset", [-1, 64])
def test_an_offset_outside_its_buffer_is_refused_when_planned(axis, offset):
    axes = dict.fromkeys(("rows", "columns", "terms", "repeats"), Axis())
    outside = Axis(*[np.array([0, offset])] * 3)
    buffers = Buffer(64), Buffer(64), Output(Buffer(64))
    assert len(Contraction(**axes).plan(Crew(host(), 1), *buffers).tasks) == 1
    with pytest.raises(OutOfBounds):
        Contraction(**axes | {axis: outside}).plan(Crew(host(), 1), *buffers)
