import gc

import pytest
import torch
from engines import Run
from play import LINEAR
from zoo import DETERMINISTIC, MODELS

from dlcg.worker.training import torch_engine, trainer
from dlcg.worker.training.devices import prepare_device

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
BLOCK = "Conv2d(3,9,3),BatchNorm2d(9),ReLU(),MaxPool2d(2),Dropout(.1)"


@pytest.fixture
def on_card(monkeypatch):
    """Gives a Run whose training alone has a trainer's settings."""

    def choose_engine(*arguments):
        prepare_device(1, 0, 2**33)
        return trainer.choose_engine(*arguments)

    def run(expression, **recipe):
        try:
            return Run(expression, gpu=0, **recipe)
        finally:
            torch._C._set_deterministic_algorithms(False)
            torch.set_flush_denormal(False)

    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    monkeypatch.setattr("engines.choose_engine", choose_engine)
    # Freeing an earlier test's graph would spoil a recording.
    gc.collect()
    return run


@pytest.mark.parametrize("expression", DETERMINISTIC)
def test_the_card_computes_what_the_cpu_does(on_card, expression):
    on_card(expression).assert_like_plain_pytorch()


@pytest.mark.parametrize("expression", MODELS)
def test_a_replayed_run_equals_an_eager_one(on_card, expression, monkeypatch):
    recipe = {"epochs": 4, "schedule": "linear", "flip": True, "shift": 1}
    replayed = on_card(expression, **recipe).losses
    monkeypatch.setattr(torch_engine, "Replay", lambda step: None)
    assert replayed == on_card(expression, **recipe).losses


@pytest.mark.parametrize("optimiser", ["sgd", "adam", "adamw"])
def test_ordinary_steps_are_replayed_and_learn_as_on_the_cpu(on_card, optimiser):
    model = "net(Conv2d(3,9,3,bias=False),BatchNorm2d(9),MaxPool2d(2))"
    run = on_card(model, epochs=4, optimiser=optimiser, schedule="cosine")
    assert run.engine.replayed
    run.assert_like_plain_pytorch()


def test_a_weight_of_another_type_still_follows_the_schedule(on_card):
    model = "Fn(lambda x,l:l(x.flatten(1).double()),Linear(3072,10).double())"
    on_card(model, epochs=4, schedule="linear").assert_like_plain_pytorch()


def test_the_judge_trains_on_the_card_in_its_sandbox_and_repeats_itself(contest):
    del contest.environment["CUDA_VISIBLE_DEVICES"]
    contest.enter(
        linear=LINEAR,
        block=LINEAR.replace("Flatten()", f"{BLOCK},Flatten()"),
        lstm=LINEAR.partition("\n")[0]
        + "\nclass m(LSTM):\n def __init__(s):super().__init__(96,10)\n"
        " def forward(s,x):return super().forward(x.view(-1,32,96).transpose(0,1))[0][-1]",
    )
    first, second = contest.judge(), contest.judge("--fresh", "--device", "cuda", "submissions")
    assert {line["verdict"] for line in first.values()} == {"ok"}
    assert first["block"]["device"].startswith("cuda")
    assert first["block"]["sandbox"] != "none"
    assert {name: line["runs"] for name, line in first.items()} == {
        name: line["runs"] for name, line in second.items()
    }
    assert not contest.judge("--device", "cpu", "submissions/linear.py")["linear"]["cached"]
