"""Passing over what training scripts do for speed, since the judge compiles and picks the device.

torch no longer has `jit.script` and its kin, but scripts still call them. What is left of
TorchScript is switched off by PYTORCH_JIT, which every worker starts with.
"""

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext

_ACCELERATOR = re.compile(r"(cuda|mps|xpu)(:\d+)?")


def ignore_wrappers() -> None:
    def hold(wrapper: Any, module: nn.Module, *arguments: Any, **keywords: Any) -> None:
        nn.Module.__init__(wrapper)
        wrapper.module = module

    def as_it_is(model: Any = None, *arguments: Any, **options: Any) -> Any:
        return as_it_is if model is None else model

    set_default = DeviceContext.__init__
    replacements: list[tuple[Any, str, Callable[..., Any]]] = [
        (torch, "compile", as_it_is),
        *((torch.jit, name, as_it_is) for name in ("script", "script_method", "trace")),
        (nn.Module, "compile", lambda *arguments, **options: None),
        (nn.DataParallel, "__init__", hold),
        (nn.DataParallel, "forward", lambda self, *given, **named: self.module(*given, **named)),
        (DeviceContext, "__init__", lambda self, device: set_default(self, _on_cpu(device))),
        # The course decides the threads, and the sandbox would refuse to start more.
        (torch, "set_num_threads", lambda threads: None),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)


class OnTheCpu(TorchFunctionMode):
    """Keeps on the CPU whatever an entry sends to a card."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is Tensor.cuda:
            return args[0]
        if func is Tensor.to or func is torch._C._nn._parse_to:
            first = int(func is Tensor.to)
            args = (*args[:first], *map(_on_cpu, args[first : first + 1]), *args[first + 1 :])
        if kwargs and "device" in kwargs:
            kwargs = kwargs | {"device": _on_cpu(kwargs["device"])}
        return func(*args, **(kwargs or {}))


def _on_cpu(device: Any) -> Any:
    is_named = isinstance(device, str | torch.device) and _ACCELERATOR.fullmatch(str(device))
    return "cpu" if is_named or type(device) is int else device
