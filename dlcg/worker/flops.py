"""What an operator costs: two FLOPs a multiply-add, and at least one an element touched."""

import math
from typing import Any

import torch
from torch import Tensor

from dlcg.blueprint.operators import tensors_in

_FACTORS = {
    **dict.fromkeys(("matmul", "inner", "dot", "vdot"), ("self", "other")),
    **dict.fromkeys(("mm", "bmm"), ("self", "mat2")),
    "mv": ("self", "vec"),
    "addmm": ("mat1", "mat2"),
    "baddbmm": ("batch1", "batch2"),
    "cdist": ("x1", "x2"),
    "linear": ("input", "weight"),
}
# A matrix function takes about this many products, and then up to one for each power of two in
# the matrix's norm.
_PRODUCTS_IN_MATRIX_FUNCTION = 20
_RECURRENT = ("lstm", "gru", "rnn_relu", "rnn_tanh")


def elements_touched(arguments: dict[str, Any], result: Any) -> int:
    read = sum(tensor.numel() for tensor in tensors_in(list(arguments.values())))
    return max(1, read, sum(tensor.numel() for tensor in tensors_in(result)))


def steps_within(name: str, arguments: dict[str, Any], result: Any) -> int:
    """How many calls the operator stands for, since some loop over small ones."""
    if name in _RECURRENT:
        length = arguments["input"].shape[1 if arguments["batch_first"] else 0]
        return int(length * arguments["num_layers"] * (1 + arguments["bidirectional"]))
    if name == "bilinear":
        return len(arguments["weight"])
    if name == "linalg_householder_product":
        return int(result.shape[-1])
    if name == "diff":
        return int(arguments["n"])
    return max(1, len(tensors_in(result)), len(tensors_in(list(arguments.values()))) // 8)


def flops(name: str, arguments: dict[str, Any], result: Any) -> int:
    """The forward pass, plus a backward pass for each factor that needs a gradient."""
    needing_grad = sum(tensor.requires_grad for tensor in tensors_in(list(arguments.values())))
    if not any(tensor.requires_grad for tensor in tensors_in(result)):
        needing_grad = 0
    elif "bias" in arguments and tensors_in(arguments["bias"]) and arguments["bias"].requires_grad:
        needing_grad = max(1, needing_grad - 1)
    work = max(_arithmetic(name, arguments, result), elements_touched(arguments, result))
    return work * (1 + min(needing_grad, 2))


def _arithmetic(name: str, arguments: dict[str, Any], result: Any) -> int:
    inputs = tensors_in(list(arguments.values()))
    # A complex multiply-add is four real ones.
    multiply_add = 8 if any(tensor.is_complex() for tensor in inputs) else 2
    size = sum(tensor.numel() for tensor in tensors_in(result)[:1])
    if name in _FACTORS:
        return multiply_add * size * math.prod(arguments[_FACTORS[name][0]].shape[-1:])
    if name.startswith("conv"):
        places = arguments["input"].numel() if "transpose" in name else size
        return multiply_add * places * math.prod(arguments["weight"].shape[1:])
    if name == "bilinear":
        return multiply_add * size * math.prod(arguments["weight"].shape[1:])
    if name == "einsum":
        return multiply_add * _einsum_terms(arguments["equation"], arguments["tensors"])
    if name == "scaled_dot_product_attention":
        query, key, value = (arguments[part].shape for part in ("query", "key", "value"))
        return int(2 * (size // max(1, value[-1])) * key[-2] * (query[-1] + value[-1]))
    if name.startswith(("lstm", "gru", "rnn_")):
        weights = arguments.get("params") or [arguments["w_ih"], arguments["w_hh"]]
        steps = math.prod(arguments["input"].shape[:-1])
        return int(2 * steps * sum(weight.numel() for weight in weights))
    if name.startswith("linalg_") and name != "linalg_vector_norm":
        squarings = math.frexp(torch.finfo(result.dtype).max)[1] if name.endswith("_exp") else 0
        products = _PRODUCTS_IN_MATRIX_FUNCTION + squarings
        return int(products * multiply_add * size * max(result.shape[-2:]))
    if name == "kthvalue":
        # Its quickselect takes quadratic time on values chosen for it.
        return inputs[0].numel() ** 2 // max(1, size)
    if name.startswith("fft_") or name in ("sort", "argsort", "msort", "topk", "median"):
        count = elements_touched(arguments, result)
        return 5 * count * count.bit_length()
    if "pool" in name and "kernel_size" in arguments:
        kernel = list(arguments["kernel_size"])
        axes = int(name.partition("pool")[2][0])
        return size * int(math.prod(kernel * axes if len(kernel) == 1 else kernel))
    if name.startswith("adaptive_"):
        # Windows overlap along an axis that grows while another shrinks.
        return math.prod(map(max, inputs[0].shape, tensors_in(result)[0].shape, strict=False))
    if name == "diff":
        return int(arguments.get("n", 1) * inputs[0].numel())
    if name in ("cosine_similarity", "pairwise_distance"):
        return 3 * _broadcast_size([tensor.shape for tensor in inputs])
    if name.startswith(("index_put", "index_fill", "index_add", "index_copy")):
        # Repeated indices write the same place many times.
        indices = tensors_in(arguments.get("indices") or arguments.get("index"))
        if indices and not any(index.dtype.itemsize == 1 for index in indices):
            return _broadcast_size([index.shape for index in indices]) * inputs[0].numel()
    return 0


def _broadcast_size(shapes: list[Any]) -> int:
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return math.prod(map(max, zip(*padded, strict=True)))


def _einsum_terms(equation: str, operands: list[Tensor]) -> int:
    """Every combination of indices: no order of contraction needs more multiply-adds a pair."""
    sizes: dict[object, int] = {}
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    for term, operand in zip(terms, operands, strict=True):
        before, _, after = term.partition("...")
        unnamed = range(operand.dim() - len(before) - len(after), 0, -1)
        for index, size in zip([*before, *unnamed, *after], operand.shape, strict=True):
            sizes[index] = max(size, sizes.get(index, 1))
    return math.prod(sizes.values()) * max(1, len(operands) - 1)
