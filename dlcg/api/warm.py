"""Keeping torch loaded between calls from Python, in a process beside the caller's."""

import atexit
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dlcg.contest.course import Course
from dlcg.datasets import shape_of
from dlcg.files import home
from dlcg.judging.machine import Machine

# Each holds a few hundred megabytes.
_MOST_MACHINES = 3

_machines: dict[str, Machine] = {}
_turn = threading.Lock()


@contextmanager
def warm_machine(
    course: Course, device: str, trust: bool, private: Sequence[Path]
) -> Iterator[Machine]:
    """Calls take turns, since each already uses every core."""
    key = repr((course, shape_of(course), device, trust, private, Path.cwd(), home()))
    with _turn:
        if (machine := _machines.pop(key, None)) and not machine.sandbox.is_running:
            machine.close()
            machine = None
        machine = _machines[key] = machine or Machine(course, device, trust, private)
        while len(_machines) > _MOST_MACHINES:
            _machines.pop(next(iter(_machines))).close()
        yield machine


@atexit.register
def _close_all() -> None:
    while _machines:
        _machines.popitem()[1].close()


def _forget_all() -> None:
    """A forked child must not speak to its parent's workers."""
    global _turn
    _machines.clear()
    _turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_all)
