"""Rewrites of a model's graphs, for a model that cannot train wholly on the kernels.

Each is chosen by rule from operators and shapes, computes the same function in float32, and
changes at most the rounding, or which of equally likely dropout masks a seed gives.
"""

import torch

from dlcg.blueprint.model import Model, Node
from dlcg.kernels.compiler import Library
from dlcg.worker.training.passes.activations import join_activations
from dlcg.worker.training.passes.dropout import draw_masks_quickly
from dlcg.worker.training.passes.host import any_algorithm, keep_repeatable_on_gpu
from dlcg.worker.training.passes.linear import use_onednn_products
from dlcg.worker.training.passes.pooling import fix_adaptive_windows
from dlcg.worker.training.passes.purity import annotate, drop_counters, loosen_views, purify
from dlcg.worker.training.passes.stretches import hand_stretches_to_kernels


def prepare(model: Model, image: tuple[int, int, int]) -> Node | None:
    """Learn a model's shapes. Returns a call that keeps its graphs from being rewritten, if any."""
    annotate(model, image)
    drop_counters(model)
    if impure := purify(model):
        return impure
    join_activations(model)
    return None


def tune_for_cpu(model: Model, library: Library, threads: int) -> None:
    hand_stretches_to_kernels(model, library, threads)
    draw_masks_quickly(model)
    if torch.backends.mkldnn.is_available():
        use_onednn_products(model)


def tune_for_gpu(model: Model, image: tuple[int, int, int], fully: bool) -> None:
    """Even an untuned model must be repeatable."""
    loosen_views(model)
    with any_algorithm():
        annotate(model, image)
    if fully:
        drop_counters(model)
        purify(model)
        fix_adaptive_windows(model)
    keep_repeatable_on_gpu(model)
