"""Calling an entry's `m`."""

from typing import Any

import torch

from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.worker.builder.script import ENTRY_FILE, ENTRY_MODULE

_EXAMPLE = "m=lambda:Sequential(Flatten(),LazyLinear(10))"


def load_module(names: dict[str, Any]) -> torch.nn.Module:
    """`names` are those that running the entry has defined."""
    m: Any = names.get("m")
    if not callable(m):
        found = f"`m` is a {type(m).__name__}" if "m" in names else "There is no `m`"
        raise Refusal(Verdict.NO_M, f"{found}. {_how_to_define_m(names)}")
    line = getattr(getattr(m, "__code__", None), "co_firstlineno", None)
    place = (line, 1) if line and m.__code__.co_filename == ENTRY_FILE else ()
    try:
        module = m()
    except TypeError as error:
        if _raised_in_entry(error) or not ("missing" in str(error) or "argument" in str(error)):
            raise
        if isinstance(m, torch.nn.Module):
            remedy = f"Make m a function that returns the model, as in `{_EXAMPLE}`."
        else:
            remedy = "Give every parameter of m a default."
        message = f"m is called with no arguments, but it needs some ({error}). {remedy}"
        raise Refusal(Verdict.M_NEEDS_ARGUMENTS, message, *place) from error
    if not isinstance(module, torch.nn.Module):
        raise Refusal(
            Verdict.NOT_A_MODULE,
            f"m() returns {type(module).__name__}, not a torch.nn.Module. Build the model from "
            f"torch.nn layers and return it, as in `{_EXAMPLE}`.",
            *place,
        )
    return module


def _how_to_define_m(names: dict[str, Any]) -> str:
    """The last model that the entry defines is the likeliest to be the whole."""
    for name, value in reversed(names.items()):
        kind = value if isinstance(value, type) else type(value)
        is_own = kind.__module__ == ENTRY_MODULE and issubclass(kind, torch.nn.Module)
        if is_own and not _needs_arguments(kind):
            return f"The judge calls m() to make the model, so add the line `m={kind.__name__}`."
        if isinstance(value, torch.nn.Module) and any(True for _ in value.parameters()):
            return f"The judge calls m() to get the model, so add the line `m=lambda:{name}`."
    return f"Define a function m, as in `{_EXAMPLE}`."


def _needs_arguments(kind: Any) -> bool:
    return bool(kind.__init__.__code__.co_argcount > 1 + len(kind.__init__.__defaults__ or ()))


def _raised_in_entry(error: BaseException) -> bool:
    step = error.__traceback__
    while step and step.tb_frame.f_code.co_filename != ENTRY_FILE:
        step = step.tb_next
    return step is not None
