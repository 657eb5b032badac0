"""Noticing state that lives in Python, which a few steps might not reveal and no graph follows."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

import numpy as np
import torch

from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.worker.builder.script import ENTRY_FILE, Instruction, Script
from dlcg.worker.builder.tracing import run_for_shapes


@contextmanager
def unchanged_python_state(
    module: torch.nn.Module, images: torch.Tensor, script: Script
) -> Iterator[None]:
    """Refuse, for example, a counter that would act at step 500."""
    before = _state(module)
    yield
    if name := _first_change(before, module):
        culprit = _first_to_change(module, images)
        raise Refusal(
            Verdict.NOT_CAPTURABLE,
            f"forward changes {name}, which a captured graph cannot follow. "
            "Keep state in buffers, and take random numbers from torch.",
            *(script.place(culprit) if culprit else ()),
        )


def _first_to_change(module: torch.nn.Module, images: torch.Tensor) -> Instruction | None:
    """Run forward again a line at a time, and stop after the line that changes the state."""
    before = _state(module)
    lines: dict[FrameType, Instruction] = {}
    culprits: list[Instruction] = []

    def follow(frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename != ENTRY_FILE or culprits:
            return None
        if lines and _first_change(before, module):
            culprits.append(next(reversed(lines.values())))
        elif event == "line":
            lines[frame] = (frame.f_code, frame.f_lasti)
        elif event == "return":
            lines.pop(frame, None)
        return follow

    sys.settrace(follow)
    with suppress(Exception):
        for training in (True, False):
            run_for_shapes(module, images, training)
    sys.settrace(None)
    return next(iter(culprits), None)


def _first_change(before: dict[str, Any], module: torch.nn.Module) -> str | None:
    changed = (name for name, value in _state(module).items() if before.get(name, value) != value)
    return next(changed, None)


def _state(module: torch.nn.Module) -> dict[str, Any]:
    numpy_state: Any = np.random.get_state()
    return {
        "the state of Python's random numbers": random.getstate(),
        "the state of NumPy's random numbers": (numpy_state[1].tobytes(), *numpy_state[2:]),
        **{
            f"the attribute `{f'{path}.{name}'.lstrip('.')}`": repr(value)
            for path, layer in module.named_modules()
            for name, value in vars(layer).items()
            if type(value) in (int, float)
        },
    }
