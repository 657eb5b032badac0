"""What is asked of one run, and what comes of it."""

from dataclasses import dataclass

from msgspec import Struct

from dlcg.contest.costs import Survey
from dlcg.contest.result import Run
from dlcg.contest.rules import Budget
from dlcg.judging.prospects import Curve
from dlcg.protocol.jobs import Trained


@dataclass(frozen=True)
class TrainingRequest:
    blueprint: bytes
    seed: int
    threads: int
    memory_bytes: int
    exact: bool
    """Whether it is planned to train wholly on the kernels."""
    by_epoch: bool = False
    aim: float = 0
    """The run is dropped once it plainly cannot reach this accuracy."""


class Marks(Struct, frozen=True):
    accuracy: float
    by_epoch: tuple[float, ...] = ()
    by_class: tuple[float | None, ...] = ()
    """None for a class with no test image."""


@dataclass(frozen=True)
class Training:
    trained: Trained
    threads: int
    marks: Marks


class Finished(Struct, frozen=True, tag=True):
    survey: Survey
    run: Run
    marks: Marks
    needs: Budget


class Begun(Struct, frozen=True, tag=True):
    """What was seen of a run before it was dropped."""

    curve: Curve
