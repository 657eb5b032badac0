"""Giving an entry the same first weights on every processor, or noticing that it may not get them.

torch draws its random bits the same way everywhere, but rounds what it makes of them by processor.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dlcg.blueprint.operators import (
    Operator,
    defaults,
    family,
    memory_of,
    tensors_in,
    written_arguments,
)
from dlcg.worker.builder.listening import Listener

# These move numbers, or round each result once, as IEEE 754 says.
_EXACT = frozenset(
    """
    _to_copy abs add cat clamp clamp_max clamp_min clone contiguous copy div empty
    empty_like empty_strided eye fill flatten flip full full_like index index_put masked_fill mul
    neg new_empty new_full new_ones new_zeros ones ones_like rand rand_like randint relu repeat
    reshape t transpose roll rsub scalar_tensor sign stack sub to tril triu where zero zeros
    zeros_like
    """.split()  # noqa: SIM905
)
_NORMAL = ("normal_", "normal", "randn", "randn_like")


class FirstWeights(Listener):
    def __init__(self) -> None:
        super().__init__()
        self._causes: dict[int, str] = {}
        """By address, the operator that makes a tensor's numbers depend on the processor."""

    def cause_in(self, tensors: list[Tensor]) -> str | None:
        return next(filter(None, (self._causes.get(memory_of(each)) for each in tensors)), None)

    def call(self, operator: Operator, arguments: dict[str, Any]) -> Any:
        name, given = family(operator), defaults(operator) | arguments
        inputs = tensors_in(list(arguments.values()))
        result = operator(**arguments) if name != "uniform_" else _uniform(given)
        cause = self.cause_in(inputs)
        if name in _NORMAL and result.is_floating_point():
            _redraw_normal(result, given)
        elif name != "uniform_" and any(each.is_floating_point() for each in tensors_in(result)):
            exact = name.removesuffix("_") in _EXACT and given.get("alpha", 1) == 1
            cause = cause or (None if exact else name)
        read = set(map(memory_of, inputs))
        made = [each for each in tensors_in(result) if memory_of(each) not in read]
        for tensor in made:
            self._causes.pop(memory_of(tensor), None)
        written = [given.get(each) for each in written_arguments(operator)]
        for tensor in made + tensors_in(written if given.get("training", True) else []):
            if cause and tensor.numel():
                self._causes[memory_of(tensor)] = cause
        return result


def _uniform(given: dict[str, Any]) -> Tensor:
    """What torch gives where it fuses the multiplication and the addition."""
    tensor: Tensor = given["self"]
    if tensor.dtype != torch.float32 or not given["from"] <= given["to"]:
        return tensor.uniform_(given["from"], given["to"], generator=given["generator"])
    low, high = np.float32(given["from"]), np.float32(given["to"])
    shares = tensor.uniform_(generator=given["generator"]).double()
    return tensor.copy_(shares.mul_(float(high - low)).add_(float(low)))


def _redraw_normal(tensor: Tensor, given: dict[str, Any]) -> None:
    """NumPy's ziggurat needs no sine or logarithm of its own for all but the rarest draws."""
    seed = int(torch.randint(2**62, (), generator=given.get("generator")))
    draws = torch.from_numpy(np.asarray(np.random.default_rng(seed).standard_normal(tensor.shape)))
    tensor.copy_(draws * given.get("std", 1) + given.get("mean", 0))
