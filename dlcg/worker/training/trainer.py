"""One run: the same short loop for every model, course and device."""

import math
import time
from collections.abc import Callable, Mapping

import torch

from dlcg.blueprint.format import Blueprint
from dlcg.blueprint.model import Model
from dlcg.contest.rules import Recipe
from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.kernels.compiler import Library
from dlcg.protocol.jobs import Look, PlanJob, Planned, Progress, Trained, TrainJob, Update
from dlcg.worker.blame import blaming_the_model
from dlcg.worker.training.batches import Examples, draw_epoch, load_examples
from dlcg.worker.training.devices import prepare_device
from dlcg.worker.training.kernel_engine import KernelEngine, obstacle
from dlcg.worker.training.optimiser import learning_rate
from dlcg.worker.training.passes import prepare, tune_for_cpu, tune_for_gpu
from dlcg.worker.training.torch_engine import TorchEngine

Engine = KernelEngine | TorchEngine
Report = Callable[[Update, bytes], None]

_REPORT_SECONDS = 0.25


def run_job(job: TrainJob, blueprint: Blueprint, report: Report) -> tuple[Trained, bytes]:
    device = prepare_device(job.threads, job.gpu, job.rules.budget.memory_bytes)
    data, recipe = load_examples(job), job.rules.recipe

    def look(step: int, loss: float) -> None:
        start = time.process_time()
        with engine.aside():
            predictions, _ = predict(engine, job.looks[step], recipe.batch)
        report(Look(step, loss, time.process_time() - start), predictions)

    with blaming_the_model():
        model = Model(blueprint, device)
        engine = choose_engine(job, model, data)
        losses: tuple[float, ...] = ()
        if model.parameters:
            looks = dict.fromkeys(job.looks, look)
            losses = train(engine, len(data.labels), recipe, job.seed, report, looks)
        predictions, finite = predict(engine, len(data.test_images), recipe.batch)
    if not finite:
        raise _diverged("The model gave NaN or infinite outputs on the test images")
    exact = isinstance(engine, KernelEngine)
    return Trained(losses, engine.replayed, exact, time.process_time()), predictions


def plan_job(job: PlanJob, blueprint: Blueprint) -> Planned:
    """Whether `choose_engine` would choose the kernels."""
    model = Model(blueprint)
    node = prepare(model, job.shape.image) or obstacle(model)
    return Planned(node.name, node.position) if node else Planned(None)


def choose_engine(job: TrainJob, model: Model, data: Examples) -> Engine:
    if job.gpu is not None:
        tune_for_gpu(model, job.shape.image, fully=job.tuned)
    elif job.tuned and job.kernels and prepare(model, job.shape.image) is None:
        library = Library(*job.kernels)
        if obstacle(model) is None:
            return KernelEngine(model, data, job.rules, job.seed, library, job.threads)
        tune_for_cpu(model, library, job.threads)
    return TorchEngine(model, data, job.rules, job.seed, fused=job.tuned)


def train(
    engine: Engine,
    images: int,
    recipe: Recipe,
    seed: int,
    report: Report,
    looks: Mapping[int, Callable[[int, float], None]],
) -> tuple[float, ...]:
    """Train for the course's epochs, and return each epoch's mean loss."""

    def mean_loss(images_seen: int) -> float:
        if not math.isfinite(loss := engine.loss_so_far() / images_seen):
            raise _diverged(f"The loss became {loss} in epoch {epoch + 1}")
        return loss

    steps = math.ceil(images / recipe.batch)
    shuffler = torch.Generator().manual_seed(seed)
    losses: list[float] = []
    reported = time.monotonic()
    for epoch in range(recipe.epochs):
        engine.forget_loss()
        batches = draw_epoch(images, recipe, shuffler).to(engine.device).split(recipe.batch)
        for index, draws in enumerate(batches):
            step, seen = epoch * steps + index + 1, index * recipe.batch + len(draws)
            engine.step(draws, learning_rate(recipe, step - 1, steps * recipe.epochs))
            if time.monotonic() > reported + _REPORT_SECONDS or index + 1 == steps:
                done = (epoch + (index + 1) / steps) / recipe.epochs
                report(Progress(epoch + 1, done, mean_loss(seen)), b"")
                reported = time.monotonic()
            if step in looks:
                total = images * sum(losses) + engine.loss_so_far()
                # A loss that is not finite is refused at the next report, as without a look.
                if math.isfinite(total):
                    looks[step](step, total / (epoch * images + seen))
        losses.append(mean_loss(images))
    return tuple(losses)


def predict(engine: Engine, images: int, batch: int) -> tuple[bytes, bool]:
    """The classes of the first test images, and whether every winning score was finite."""
    predictions, finite = [], []
    for indices in torch.arange(images, device=engine.device).split(batch):
        best, classes = engine.scores(indices).max(1)
        predictions.append(classes)
        # A surplus output of minus infinity is harmless; NaN or infinity would win the argmax.
        finite.append(best.isfinite().all())
    return torch.cat(predictions).cpu().numpy().tobytes(), bool(torch.stack(finite).all())


def _diverged(what: str) -> Refusal:
    return Refusal(
        Verdict.DIVERGED, f"{what}. Add batch norm, or use fewer or narrower layers, to steady it."
    )
