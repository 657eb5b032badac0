"""What the judge asks of a worker, and what a worker may answer. Plain data, no torch."""

from typing import Annotated

from msgspec import Meta, Struct

from dlcg.contest import limits
from dlcg.contest.costs import Cost, Survey
from dlcg.contest.result import Label, Layer
from dlcg.contest.rules import Rules
from dlcg.contest.shape import DataShape
from dlcg.contest.verdicts import Heard, Refusal, Verdict
from dlcg.kernels.target import Target

ModuleName = Annotated[str, Meta(pattern=r"^[\w.-]{1,200}\Z")]
Position = Annotated[int, Meta(ge=1, le=10**6)] | None


class Message(Struct, frozen=True, tag=True):
    """Travels with a payload of bytes: a blueprint, predictions, or nothing."""


class BuildJob(Message, frozen=True):
    """Only what a build needs. A file's name or a course's wording could hide uncounted code."""

    source: str
    imports: tuple[str, ...]
    calls: tuple[tuple[bool, int], ...]
    """Whether it is training, and the batch size, for each way in which the model is called."""
    shape: DataShape
    seed: int
    repeat: bool = False
    """Whether this is the second build, which sees another clock and other random bytes."""
    modules: tuple[str, ...] = ()
    """To import before the entry runs, since no file can be opened afterwards."""


class Needs(Message, frozen=True):
    """The build must start again, with this module among the job's."""

    module: ModuleName


class Built(Message, frozen=True):
    layers: Annotated[tuple[Layer, ...], Meta(max_length=limits.LISTED_LAYERS)]
    modules: tuple[ModuleName, ...] = ()
    owners: tuple[tuple[int, ...], ...] = ()
    """For each operation of each graph, its row in `layers`, or -1."""
    inexact_start: Label | None = None
    """An operator that went into the first weights, and that processors round differently."""
    heard: Heard = Heard()


class SurveyJob(Message, frozen=True):
    rules: Rules
    shape: DataShape
    owners: tuple[tuple[int, ...], ...] = ()


class Surveyed(Message, frozen=True):
    survey: Survey
    layer_costs: dict[int, Cost]
    """By the rows that the job's `owners` name."""


class PlanJob(Message, frozen=True):
    shape: DataShape


class Planned(Message, frozen=True):
    obstacle: str | None
    """The first operator that keeps the model from training wholly on the kernels."""
    position: tuple[int, int] | None = None
    """Its graph, and its place there."""


class DataFiles(Struct, frozen=True):
    """Paths travel as bytes, since they need not be UTF-8."""

    train_images: bytes
    train_labels: bytes
    test_images: bytes


class TrainJob(Message, frozen=True):
    rules: Rules
    shape: DataShape
    seed: int
    data: DataFiles | None
    """Without files, the trainer makes up random images."""
    threads: int
    gpu: int | None
    tuned: bool = True
    kernels: tuple[Target, bytes] | None = None
    """Machine code, and what it is for."""
    looks: dict[int, int] = {}
    """After which steps to predict test images, and how many. This leaves the run as it is."""


class Progress(Message, frozen=True):
    epoch: int
    done: float
    """The share of all training steps."""
    loss: float


class Look(Message, frozen=True):
    """Travels with predictions from the middle of a run."""

    step: int
    loss: float
    """The mean over all steps so far."""
    seconds: float
    """The processor time that they took, which is not the entry's."""


class Trained(Message, frozen=True):
    losses: tuple[float, ...]
    replayed: bool = False
    """Whether steps ran as a CUDA graph."""
    exact: bool = False
    seconds: float = 0
    """Of processor time."""


class ProbeJob(Message, frozen=True):
    gpus: bool


class Probe(Message, frozen=True):
    cpu: str
    vector_bits: int
    gpu: str | None
    gpu_memory: dict[int, int]
    """Bytes on each card of that kind, by index."""


class Ready(Message, frozen=True):
    """The worker is confined. What goes wrong before this is never the entry's fault."""

    capped: bool
    """Whether the machine allows the worker less memory than its policy does."""


class Refused(Message, frozen=True):
    verdict: Verdict
    message: str
    line: Position
    column: Position
    heard: Heard = Heard()

    @classmethod
    def of(cls, refusal: Refusal, heard: Heard = Refusal.heard) -> Refused:
        return cls(refusal.verdict, refusal.message, refusal.line, refusal.column, heard)

    def as_refusal(self) -> Refusal:
        refusal = Refusal(self.verdict, self.message, self.line, self.column)
        refusal.heard = self.heard
        return refusal


class Fault(Message, frozen=True):
    message: str


Job = BuildJob | SurveyJob | PlanJob | TrainJob | ProbeJob
Update = Progress | Look
Reply = Built | Needs | Surveyed | Planned | Update | Trained | Probe | Ready | Refused | Fault
