"""The operators that a blueprint may name: those that only compute on their arguments."""

from functools import cache
from typing import Any

import torch

Operator = Any
"""An overload such as `torch.ops.aten.add.Tensor`, for which torch exports no type."""

# An operator belongs here only if flops.py can bound its cost whatever values it is given, and
# the shapes of its arguments alone decide that of its result. That rules out, for example, the
# polynomials of torch.special, zeta, polygamma and igamma, which loop as often as a value says.
_NAMES = """
    alias as_strided broadcast_tensors broadcast_to cat channel_shuffle chunk clone col2im
    column_stack concat concatenate constant_pad_nd contiguous copy detach diag diag_embed diagonal
    dsplit dstack expand expand_as flatten flip fliplr flipud hsplit hstack im2col mH mT moveaxis
    movedim narrow native_channel_shuffle numpy_T pad permute pixel_shuffle pixel_unshuffle ravel
    reflection_pad1d reflection_pad2d reflection_pad3d repeat repeat_interleave replication_pad1d
    replication_pad2d replication_pad3d reshape reshape_as roll rot90 select slice split
    split_with_sizes squeeze stack swapaxes swapdims t tensor_split tile to _to_copy transpose tril
    triu type_as unbind unflatten unfold unsafe_chunk unsafe_split unsqueeze view view_as vsplit
    vstack lift_fresh complex conj imag polar real view_as_complex view_as_real meshgrid
    matrix_H adjoint

    embedding gather index index_add index_copy index_fill index_put index_select masked_fill
    scatter scatter_add take take_along_dim where

    arange empty empty_like eye fill full full_like linspace new_empty new_full new_ones new_zeros
    ones ones_like scalar_tensor zero zeros zeros_like

    alpha_dropout bernoulli dropout exponential feature_alpha_dropout feature_dropout normal rand
    rand_like randint randint_like randn randn_like randperm rrelu uniform

    abs acos acosh add addcdiv addcmul angle asin asinh atan atan2 atanh ceil clamp clamp_max
    clamp_min copysign cos cosh deg2rad digamma div erf erfc erfinv exp exp2 expm1 float_power floor
    fmax fmin fmod frac frexp gcd heaviside hypot i0 lcm ldexp lerp lgamma log log10 log1p log2
    logaddexp logaddexp2 logit maximum minimum mul nan_to_num neg nextafter positive pow rad2deg
    reciprocal relu remainder round rsqrt sgn sigmoid sign signbit silu sin sinc sinh sqrt square
    sub tan tanh true_divide trunc xlogy conj_physical _conj_physical

    eq ge gt le lt ne isfinite isinf isnan isneginf isposinf logical_and logical_not logical_or
    logical_xor bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift
    bitwise_xor __ilshift__ __irshift__ __ixor__ __lshift__ __rshift__

    special_airy_ai special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1
    special_entr special_erfcx special_i0e special_i1 special_i1e special_log_ndtr special_ndtri
    special_modified_bessel_i0 special_modified_bessel_i1 special_modified_bessel_k0
    special_modified_bessel_k1 special_scaled_modified_bessel_k0 special_scaled_modified_bessel_k1
    special_spherical_bessel_j0 special_xlog1py

    absolute arccos arcsin arcsinh arctan arctan2 arctanh celu clip divide elu fix floor_divide gelu
    glu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid log_softmax mish multiply
    negative prelu relu6 rsub selu softmax softplus softshrink subtract threshold special_expit
    special_erf __and__ __or__ __xor__ __iand__ __ior__

    all amax amin aminmax any argmax argmin argsort cosine_similarity cummax cummin cumprod cumsum
    diff kthvalue linalg_vector_norm logcumsumexp logsumexp max mean median min msort nanmean nansum
    norm pairwise_distance prod sort std std_mean sum topk trace var var_mean

    batch_norm group_norm instance_norm layer_norm rms_norm _weight_norm

    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d
    adaptive_max_pool2d adaptive_max_pool3d avg_pool1d avg_pool2d avg_pool3d fractional_max_pool2d
    fractional_max_pool3d max_pool1d max_pool1d_with_indices max_pool2d max_pool2d_with_indices
    max_pool3d max_pool3d_with_indices max_unpool2d max_unpool3d

    affine_grid_generator grid_sampler upsample_bicubic2d upsample_bilinear2d upsample_linear1d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_trilinear3d
    _upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d

    addmm baddbmm bilinear bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d
    conv_transpose3d dot einsum inner kron linear matmul mm mv outer scaled_dot_product_attention
    vdot cdist linalg_householder_product linalg_matrix_exp

    gru gru_cell lstm lstm_cell rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell

    fft_fft fft_fft2 fft_fftn fft_fftshift fft_ifft fft_ifft2 fft_ifftn fft_irfft fft_irfft2
    fft_rfft fft_rfft2 fft_rfftn
"""
_ALLOWED = frozenset(_NAMES.split())

# These overloads read sizes out of a tensor's values.
_SIZED_BY_VALUES = frozenset(
    """
    where.default repeat_interleave.Tensor repeat_interleave.self_Tensor narrow.Tensor
    tensor_split.tensor_indices_or_sections gru.data lstm.data rnn_relu.data rnn_tanh.data
    """.split()  # noqa: SIM905
)
_RUNNING_STATISTICS = ("running_mean", "running_var")


@cache
def _registered() -> frozenset[str]:
    """The dispatcher's own list: `torch.ops.aten` also holds TorchScript's built-in functions."""
    names = (name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::"))
    return frozenset(f"{name[6:]}.default" if "." not in name else name[6:] for name in names)


def find_operator(name: str) -> Operator | None:
    """The operator called, say, `add.Tensor`, if a blueprint may use it."""
    if name not in _registered() or name in _SIZED_BY_VALUES:
        return None
    packet, overload = name.split(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload)
    returns = [str(result.type) for result in operator._schema.returns]
    if not returns or not set(returns) <= {"Tensor", "List[Tensor]"}:
        return None
    listed = packet in _ALLOWED or packet.removesuffix("_") in _ALLOWED
    return operator if listed else None


def family(operator: Operator) -> str:
    """`add` for `add.Tensor`."""
    return str(operator.__name__).partition(".")[0]


@cache
def argument_names(operator: Operator) -> tuple[str, ...]:
    return tuple(argument.name for argument in operator._schema.arguments)


@cache
def written_arguments(operator: Operator) -> tuple[str, ...]:
    """What the operator changes in place. The schemas leave out running statistics."""
    return tuple(
        argument.name
        for argument in operator._schema.arguments
        if (argument.alias_info and argument.alias_info.is_write)
        or argument.name in _RUNNING_STATISTICS
    )


@cache
def defaults(operator: Operator) -> dict[str, Any]:
    arguments = operator._schema.arguments
    return {each.name: each.default_value for each in arguments if each.has_default_value()}


def memory_of(tensor: torch.Tensor) -> int:
    """An address that every view of the tensor shares."""
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage().data_ptr() if tensor.layout is torch.strided else 0


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []
