"""From an entry's text to its blueprint."""

from collections.abc import Iterable

import torch

from dlcg.blueprint.format import Blueprint, write_blueprint
from dlcg.contest.shape import DataShape
from dlcg.contest.verdicts import Heard
from dlcg.protocol.jobs import BuildJob, Built, Refused
from dlcg.worker.builder.comparison import compare
from dlcg.worker.builder.diagnosis import diagnose
from dlcg.worker.builder.first_weights import FirstWeights
from dlcg.worker.builder.habits import OnTheCpu, ignore_wrappers
from dlcg.worker.builder.imports import guarded_builtins
from dlcg.worker.builder.layers import LayerWatch
from dlcg.worker.builder.loading import load_module
from dlcg.worker.builder.printing import Printed
from dlcg.worker.builder.python_state import unchanged_python_state
from dlcg.worker.builder.script import Script
from dlcg.worker.builder.tracing import capture, materialise
from dlcg.worker.builder.world import settle_world, zeroed_memory

# Comparing needs real arithmetic, and a small batch keeps that quick for any model.
_SMALL_BATCH = 4


def build(job: BuildJob) -> tuple[Built | Refused, bytes]:
    builtins = guarded_builtins(job.imports)
    builtins |= settle_world(job.seed, job.repeat)
    ignore_wrappers()
    # Its fused kernel hides a whole transformer layer behind one operator.
    torch.backends.mha.set_fastpath_enabled(False)

    script, printed = Script(job.source), Printed()
    watch, first_weights = LayerWatch(), FirstWeights()
    try:
        with OnTheCpu():
            with zeroed_memory(), first_weights:
                module = load_module(script.run(builtins))
            calls = job.calls
            # Drawn aside, so that a lazy layer starts with the same weights as one spelt out.
            images = torch.randn(calls[0][1], *job.shape.image, generator=torch.Generator())
            with watch.listing(), first_weights:
                materialise(module, images, job.shape.classes)
            # Each later pass would print the same again.
            printed.listening = False
            with unchanged_python_state(module, images, script):
                blueprint, originals = capture(module, calls, job.shape, watch.following)
            inexact = first_weights.cause_in(originals)
            content = write_blueprint(blueprint)
            if not job.repeat:
                with unchanged_python_state(module, images, script):
                    compare(module, *_small_capture(module, calls, job.shape), job.shape)
    except BaseException as error:
        refusal = diagnose(error, watch, script, job.imports)
        return Refused.of(refusal, Heard(printed.text, script.unpacked)), b""
    heard = Heard(printed.text, script.unpacked)
    return Built(watch.layers, job.modules, watch.owners, inexact, heard), content


def _small_capture(
    module: torch.nn.Module, calls: Iterable[tuple[bool, int]], shape: DataShape
) -> tuple[Blueprint, list[torch.Tensor]]:
    try:
        return capture(module, [(True, _SMALL_BATCH), (False, _SMALL_BATCH)], shape)
    except Exception:
        # Writing the course's batch size into a model is legal.
        return capture(module, calls, shape)
