"""Running on the CPU the few operators whose gradients a GPU cannot compute repeatably."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from dlcg.blueprint.model import Model, Node

# From the documentation of torch.use_deterministic_algorithms.
_UNREPEATABLE = (
    *("adaptive_", "avg_pool3d", "cumprod", "cumsum", "fractional_max_pool", "grid_sampler"),
    *("kthvalue", "max_pool3d", "max_unpool", "median", "reflection_pad", "replication_pad"),
    *("upsample_bicubic", "upsample_bilinear", "upsample_linear", "upsample_trilinear"),
)


@contextmanager
def any_algorithm() -> Iterator[None]:
    """For a run whose values do not matter, or one on a single thread of the CPU."""
    required = torch.are_deterministic_algorithms_enabled()
    torch._C._set_deterministic_algorithms(False)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(required)


def keep_repeatable_on_gpu(model: Model) -> None:
    for graph in model.graphs.values():
        for node in graph.calls:
            if node.function and _is_unrepeatable(node):
                node.function = partial(_on_host, node.function, model.device)


def _is_unrepeatable(node: Node) -> bool:
    if node.name == "take":
        # Its gradient is an accumulating put_.
        return node.needs_grad
    if node.name == "pad":
        return node.needs_grad and node.arguments["mode"] in ("reflect", "replicate")
    if node.name.startswith("adaptive_avg") and set(node.arguments["output_size"]) == {1}:
        return False
    return node.name.startswith(_UNREPEATABLE) and not node.name.endswith("_")


def _on_host(function: Callable[..., Any], device: torch.device, /, **arguments: Any) -> Any:
    with any_algorithm():
        result = function(**tree_map_only(Tensor, Tensor.cpu, arguments))
    return tree_map_only(Tensor, lambda tensor: tensor.to(device), result)
