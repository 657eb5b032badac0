"""Turning whatever an entry raised into a verdict that points at the entry's own code."""

import re
from collections.abc import Collection, Iterator
from types import TracebackType

from torch import nn

from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.worker.blame import is_out_of_memory
from dlcg.worker.builder.imports import is_allowed
from dlcg.worker.builder.layers import CONTAINERS, LayerWatch, describe
from dlcg.worker.builder.script import ENTRY_FILE, Instruction, Script

_ABOUT_SHAPES = re.compile(r"shape|size|dim|channel|element|\dD|too small", re.IGNORECASE)
_NEEDS_AUTOGRAD = re.compile(r"require.? grad|numpy\(\)")
_DENIED = re.compile(r"can't start new thread|Permission denied")


def diagnose(
    error: BaseException, watch: LayerWatch, script: Script, imports: Collection[str]
) -> Refusal:
    layer, instruction = _culprits(error, watch)
    refusal = error if isinstance(error, Refusal) else _classify(error, layer, watch, imports)
    message, line, column = refusal.message, refusal.line, refusal.column
    if instruction and not line:
        line, column = script.place(instruction)
    uncaptured = refusal.verdict is Verdict.NOT_CAPTURABLE
    if uncaptured and layer is not None and type(layer) not in CONTAINERS:
        message = f"{describe(layer)}: {message}"
    if line and script.unpacked is not None:
        message = f"{message} The place is in the unpacked text."
    return Refusal(refusal.verdict, message, line, column)


def _culprits(
    error: BaseException, watch: LayerWatch
) -> tuple[nn.Module | None, Instruction | None]:
    """The innermost layer that was running, and the entry's code nearest to the failure."""
    layer, instruction = None, None
    for step in _steps(error.__traceback__):
        code, owner = step.tb_frame.f_code, step.tb_frame.f_locals.get("self")
        if code.co_filename == ENTRY_FILE:
            instruction = (code, step.tb_lasti)
        elif code.co_name == "_call_impl" and isinstance(owner, nn.Module):
            layer, instruction = owner, watch.made_at(owner) or instruction
    return layer, instruction


def _steps(step: TracebackType | None) -> Iterator[TracebackType]:
    while step:
        yield step
        step = step.tb_next


def _classify(
    error: BaseException, layer: nn.Module | None, watch: LayerWatch, imports: Collection[str]
) -> Refusal:
    reason = str(error).strip().partition("\n")[0][:400].rstrip(".")
    if isinstance(error, ImportError) and error.name and not is_allowed(error.name, imports):
        return Refusal(
            Verdict.FORBIDDEN_IMPORT,
            f"The entry imports {error.name}, but this course allows only "
            f"{', '.join(imports)} and the standard library.",
        )
    if "/dev/urandom" in reason:
        return Refusal.not_repeatable()
    if isinstance(error, PermissionError) or _DENIED.search(reason):
        return Refusal(
            Verdict.FORBIDDEN_ACCESS,
            f"The sandbox stopped the entry ({reason}). "
            "An entry may use no files, network, threads or other processes.",
        )
    if is_out_of_memory(error):
        return Refusal.out_of_memory()
    if isinstance(error, SyntaxError):
        message = f"Python cannot parse the code that the entry runs here: {error.msg}."
        return Refusal(Verdict.SYNTAX_ERROR, message)
    if isinstance(error, SystemExit):
        return Refusal(Verdict.CRASHED, "The entry exits. Just return the model from m().")
    if layer is not None and _NEEDS_AUTOGRAD.search(reason):
        return Refusal(
            Verdict.NOT_CAPTURABLE,
            f"forward uses gradients, hooks or NumPy ({reason}). Use only tensor operations there.",
        )
    about_shapes = isinstance(error, RuntimeError | ValueError | IndexError | AssertionError)
    if layer is not None and about_shapes and _ABOUT_SHAPES.search(reason):
        return Refusal(Verdict.SHAPE_ERROR, _shape_message(layer, watch.input_shape(layer), reason))
    return Refusal(Verdict.CRASHED, f"The entry raised {type(error).__name__}: {reason}.")


def _shape_message(layer: nn.Module, given: list[int] | None, reason: str) -> str:
    start = f"{describe(layer)} gets input of shape {given}"
    for attribute, axis in (("in_features", -1), ("in_channels", 1), ("num_features", 1)):
        wanted = getattr(layer, attribute, None)
        if wanted and given and len(given) > 1 and given[axis] != wanted:
            expected = list(given)
            expected[axis] = wanted
            return (
                f"{start} but expects {expected}. Change its {attribute} to {given[axis]}, "
                "or use its Lazy form, which finds the size by itself."
            )
    return f"{start} and cannot use it: {reason}. Change its sizes or the layer before it."
