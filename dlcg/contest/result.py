"""What judging an entry gives. Stored as it is, so a change here is a new format version."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from dlcg.contest.rules import Budget, Unit
from dlcg.contest.verdicts import Verdict

FORMAT = 3

Label = Annotated[str, Meta(max_length=200)]
Size = Annotated[int, Meta(ge=0, le=2**62)]


class Layer(Struct, frozen=True):
    """One row of the layer table, as the entry's own process described it."""

    name: Label
    shape: Annotated[tuple[Size, ...], Meta(max_length=64)]
    parameters: Size


class Run(Struct, frozen=True, omit_defaults=True):
    seed: int
    accuracy: float
    losses: tuple[float, ...]
    blueprint_digest: str
    threads: int
    """0 for an exact run, which any number gives."""
    exact: bool = False


class Terms(Struct, frozen=True):
    """What a result rests on, so that a change to any other rule leaves it standing."""

    training_digest: str
    budget: Budget | None
    """One that a score is known to fit, or the one behind a refusal. None if none matters."""


class Result(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    entry: str
    course: str
    verdict: Verdict
    message: str = ""
    line: int | None = None
    column: int | None = None
    chars: int
    bytes: int
    accuracy: float | None = None
    tier: int | float | None = None
    source: str
    source_digest: str
    rules_digest: str
    data_digest: str | None = None
    parameters: int | None = None
    flops: int | None = None
    layers: tuple[Layer, ...] = ()
    runs: tuple[Run, ...] = ()
    exact: bool = False
    """Whether every processor gives this very result. Format 1 does not say, and so is not."""
    device: str | None = None
    sandbox: str
    versions: dict[str, str] = {}
    validation: bool = False
    unpacked: str | None = None
    terms: Terms | None = None
    time: Annotated[datetime, Meta(tz=True)] | None = None
    """When this text was first judged. A board puts its arrival on the main branch here."""
    earlier: tuple[Result, ...] = ()
    """The results of the entry's other texts, for the boards of other times."""

    @property
    def every_version(self) -> tuple[Result, ...]:
        return (*self.earlier, replace(self, earlier=())) if self.earlier else (self,)

    @property
    def ok(self) -> bool:
        return self.verdict is Verdict.OK

    def reaches(self, tier: float) -> bool:
        return self.ok and (self.accuracy or 0) >= tier

    def length(self, unit: Unit) -> int:
        return self.chars if unit == "chars" else self.bytes
