"""Following an entry's layers: where each was written, and what goes in and out of it."""

import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from types import FrameType
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.nn.parameter import is_lazy

from dlcg.blueprint.operators import tensors_in
from dlcg.contest import limits
from dlcg.contest.result import Layer
from dlcg.worker.builder.script import ENTRY_FILE, Instruction

CONTAINERS = (nn.Sequential, nn.DataParallel)
"""These compute nothing themselves, and so get no row."""


class LayerWatch:
    """Hooks into every module of this process, from the moment that it is made."""

    def __init__(self) -> None:
        self.layers: tuple[Layer, ...] = ()
        self.owners: tuple[tuple[int, ...], ...] = ()
        self._made_at: dict[int, Instruction] = {}
        self._input_shapes: dict[int, list[int]] = {}
        initialise = nn.Module.__init__

        def remember_origin(module: nn.Module, *arguments: Any, **keywords: Any) -> None:
            initialise(module, *arguments, **keywords)
            frame: FrameType | None = sys._getframe(1)
            while frame and frame.f_code.co_filename != ENTRY_FILE:
                frame = frame.f_back
            if frame:
                self._made_at[id(module)] = (frame.f_code, frame.f_lasti)

        nn.Module.__init__ = remember_origin  # type: ignore[assignment]
        register_module_forward_pre_hook(self._remember_input)

    def made_at(self, module: nn.Module) -> Instruction | None:
        return self._made_at.get(id(module))

    def input_shape(self, module: nn.Module) -> list[int] | None:
        return self._input_shapes.get(id(module))

    @contextmanager
    def listing(self) -> Iterator[None]:
        """Fill `layers` with each layer that runs, counting a shared parameter once."""
        counted: set[int] = set()

        def add_row(layer: nn.Module, inputs: Any, output: Any) -> None:
            if type(layer) in CONTAINERS or len(self.layers) == limits.LISTED_LAYERS:
                return
            learnt: list[Tensor] = [each for each in layer.parameters() if each.requires_grad]
            if getattr(layer, "track_running_stats", False):
                learnt += layer.buffers()
            parameters = sum(
                each.numel() for each in learnt if id(each) not in counted and not is_lazy(each)
            )
            counted.update(map(id, learnt))
            shape = next((tuple(tensor.shape) for tensor in tensors_in(output)), ())
            self.layers += (Layer(describe(layer), shape, parameters),)

        with register_module_forward_hook(add_row):
            yield

    @contextmanager
    def following(self, operations: Sized) -> Iterator[None]:
        """Add to `owners` the row of the innermost layer that calls each of the operations."""
        starts: list[int] = []
        owners: dict[int, int] = {}
        rows = iter(range(len(self.layers)))

        def leave(layer: nn.Module, inputs: Any, output: Any) -> None:
            start = starts.pop()
            if type(layer) not in CONTAINERS:
                row = next(rows, -1)
                for operation in range(start, len(operations)):
                    owners.setdefault(operation, row)

        with (
            register_module_forward_pre_hook(lambda *_: starts.append(len(operations))),
            register_module_forward_hook(leave),
        ):
            yield
        self.owners += (tuple(owners.get(place, -1) for place in range(len(operations))),)

    def _remember_input(self, layer: nn.Module, inputs: Any) -> None:
        for tensor in tensors_in(inputs)[:1]:
            if not is_lazy(tensor):
                self._input_shapes[id(layer)] = list(tensor.shape)


def describe(layer: nn.Module) -> str:
    text = f"{type(layer).__name__ or 'Module'}({layer.extra_repr()})"
    text = text if len(text) <= 60 else f"{text[:56]}...)"
    return text.encode(errors="replace").decode()
