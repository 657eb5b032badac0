"""With tuning off, training from a blueprint is plain PyTorch, bit for bit."""

import pytest
import torch
from engines import Run
from torch.nn.functional import pad
from zoo import DETERMINISTIC, MODELS, SHAPE, blueprint_of, make, rules_with, survey

from dlcg.worker.builder.comparison import compare
from dlcg.worker.builder.tracing import capture
from dlcg.worker.training.batches import Pixels, draw_epoch
from dlcg.worker.training.optimiser import learning_rate
from dlcg.worker.training.passes import tune_for_gpu
from dlcg.worker.training.torch_engine import TorchEngine


# An orthogonal layer keeps its weight transposed; stored contiguously, it rounds differently.
@pytest.mark.parametrize("expression", [each for each in MODELS if "orthogonal" not in each])
def test_a_blueprint_trains_as_its_module_does(expression):
    run = Run(expression, torch.get_num_threads(), tuned=False)
    assert run.losses == pytest.approx(run.in_plain_pytorch(), rel=1e-12)
    assert all(map(torch.equal, run.tensors, run.originals, strict=True))
    assert torch.equal(run.scores, run.plain_scores())


@pytest.mark.parametrize("expression", DETERMINISTIC)
def test_the_passes_for_a_card_change_no_result(expression, monkeypatch):
    def choose_engine(job, model, data):
        tune_for_gpu(model, job.shape.image, fully=True)
        return TorchEngine(model, data, job.rules, job.seed, fused=True)

    monkeypatch.setattr("engines.choose_engine", choose_engine)
    run = Run(expression)
    run.assert_like_plain_pytorch()
    assert "view" not in {node.name for graph in run.model.graphs.values() for node in graph.calls}


@pytest.mark.parametrize("expression", MODELS)
def test_the_side_by_side_check_passes_honest_models(expression):
    module = make(expression)
    blueprint, originals = capture(module, [(True, 4), (False, 4)], SHAPE)
    assert survey(blueprint_of(module)[0], rules_with(), SHAPE).flops > 0
    assert compare(module, blueprint, originals, SHAPE) is None


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [0.5, 1, 1, 1, 1, 1]),
        ("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]),
        ("cosine", [0.5, 1, 1, 0.8536, 0.5, 0.1464]),
    ],
)
def test_schedules(schedule, rates):
    recipe = rules_with(lr=1, schedule=schedule, warmup=1 / 3).recipe
    assert [learning_rate(recipe, step, 6) for step in range(6)] == pytest.approx(rates, abs=1e-4)


def test_augmentation_is_a_shifted_crop_and_a_flip():
    rules = rules_with(flip=True, shift=2)
    images = Pixels(torch.randint(256, (20, 3, 32, 32), dtype=torch.uint8), rules.data)
    draws = draw_epoch(20, rules.recipe, torch.Generator().manual_seed(0))
    assert sorted(draws[:, 0].tolist()) == list(range(20))
    assert set(draws[:, 1].tolist()) == {0, 1}
    assert set(draws[:, 2:].flatten().tolist()) == {0, 1, 2, 3, 4}
    for image, (index, flip, top, left) in zip(
        images.augmented(draws, rules.recipe), draws, strict=True
    ):
        crop = pad(images.scaled(index[None])[0], [2] * 4)[:, top : top + 32, left : left + 32]
        assert torch.equal(image, crop.flip(2) if flip else crop)


def test_an_evaluation_batch_leaves_nothing_for_the_next():
    counting = "Fn(lambda x,n:x.flatten(1)[:,:10]*0-(torch.arange(10)-n.add_(1)).abs(),buffer=torch.zeros(()))"
    run = Run(counting)
    assert run.scores.argmax(1).tolist() == [4] * 8
    assert torch.equal(run.engine.scores(torch.arange(8)), run.scores)
