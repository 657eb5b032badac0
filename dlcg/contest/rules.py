"""Everything that a rules file decides."""

import hashlib
import statistics
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, astuple, replace

Unit = Literal["chars", "bytes"]
UNITS: tuple[Unit, ...] = get_args(Unit)
UNIT_WORDS = {"chars": "character", "bytes": "byte"}
PublicData = Literal["cifar-10", "cifar-100", "mnist", "fashion-mnist"]

Count = Annotated[int, Meta(ge=1, le=10**9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
PositiveAmount = Annotated[float, Meta(gt=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Mean = Annotated[float, Meta(ge=-1e9, le=1e9)]
PracticeSize = Annotated[int, Meta(ge=1, le=200_000)]
Tier = Annotated[int, Meta(gt=0, le=100)] | Annotated[float, Meta(gt=0, le=100)]
Seed = Annotated[int, Meta(ge=0, lt=2**31)]

_STEP = 1e-6
_AROUND_SCORES = ("description", "published", "deadline", "max_entries")


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults stay out of the digest, so that a new optional key makes no result stale."""


class Data(Section, frozen=True):
    name: Literal[PublicData, "practice", "own"]
    mean: Mean | tuple[Mean, ...] = 0.5
    std: PositiveAmount | tuple[PositiveAmount, ...] = 0.5
    train_size: PracticeSize | None = None
    test_size: PracticeSize | None = None
    train: str | None = None
    test: str | None = None
    validation: str | None = None

    def __post_init__(self) -> None:
        owners = {"train_size": "practice", "test_size": "practice", "train": "own", "test": "own"}
        for key, owner in owners.items():
            if self.name == owner and getattr(self, key) is None:
                raise ValueError(f"`name: {owner}` needs the key `{key}`")
            if self.name != owner and getattr(self, key) is not None:
                raise ValueError(f"`{key}` goes only with `name: {owner}`")
        if self.validation and self.name != "own":
            raise ValueError("`validation` goes only with `name: own`")


class Recipe(Section, frozen=True):
    epochs: Annotated[int, Meta(ge=1, le=10_000)]
    batch: Count
    optimiser: Literal["sgd", "adamw"]
    lr: PositiveAmount
    momentum: Share = 0.9
    nesterov: bool = False
    weight_decay: Amount = 0.0
    label_smoothing: Share = 0.0
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    warmup: Share = 0.0
    flip: bool = False
    shift: Annotated[int, Meta(ge=0, le=64)] = 0

    def __post_init__(self) -> None:
        if self.nesterov and (self.optimiser != "sgd" or not self.momentum):
            raise ValueError("`nesterov` needs `optimiser: sgd` and a `momentum` above 0")


class Budget(Section, frozen=True):
    tflop: PositiveAmount
    seconds: PositiveAmount
    memory_gb: PositiveAmount
    parameters: Count | None = None

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_gb * 2**30)

    def allows(self, needs: "Budget") -> bool:
        return all(
            limit is None or (need or 0) <= limit
            for need, limit in zip(astuple(needs), astuple(self), strict=True)
        )


class Rules(Section, frozen=True):
    data: Data
    recipe: Recipe
    tiers: Annotated[tuple[Tier, ...], Meta(min_length=1, max_length=100)]
    seeds: Annotated[tuple[Seed, ...], Meta(min_length=1, max_length=99)]
    close_call: Amount
    budget: Budget
    counting: Unit = "chars"
    imports: tuple[Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z")], ...] = ("torch", "numpy")
    format: Literal[1] = 1
    description: str = ""
    published: dict[float, Count] = {}
    deadline: datetime | None = None
    max_entries: Count = 200

    def __post_init__(self) -> None:
        if list(self.tiers) != sorted(set(self.tiers)):
            raise ValueError("`tiers` must rise, with none repeated")
        if len(self.seeds) % 2 == 0 or len(set(self.seeds)) < len(self.seeds):
            raise ValueError("`seeds` must be an odd number of different seeds, to have a median")
        if "torch" not in self.imports:
            raise ValueError("`imports` must include torch")
        if not set(self.published) <= set(self.tiers):
            raise ValueError("`published` names a tier that is not in `tiers`")

    def digest(self) -> str:
        """Changes with any value that can change a result, and with no comment or wording."""
        scoring = {key: value for key, value in asdict(self).items() if key not in _AROUND_SCORES}
        scoring["data"] = replace(self.data, validation=None)
        return _digest(Rules(**scoring))

    def training_digest(self) -> str:
        """Changes only with what can change a run."""
        return _digest((replace(self.data, validation=None), self.recipe, self.seeds, self.imports))

    def tier_of(self, accuracy: float) -> float | None:
        return max((tier for tier in self.tiers if accuracy >= tier), default=None)

    def is_close_call(self, accuracy: float) -> bool:
        return any(round(abs(accuracy - tier), 9) <= self.close_call for tier in self.tiers)

    def assured_accuracy(self, accuracies: Sequence[float]) -> float:
        """The score of these runs in the order of their seeds, or less if more would be needed."""
        needed = self.runs_needed(accuracies[0])
        if len(accuracies) >= needed:
            return statistics.median_low(accuracies[:needed])
        return max(0, accuracies[0] - self.close_call - _STEP)

    def runs_needed(self, first_accuracy: float) -> int:
        return len(self.seeds) if self.is_close_call(first_accuracy) else 1

    def first_seeds(self, count: int) -> list[int]:
        """The course's seeds, continued with the next free numbers if more are wanted."""
        spare = max(self.seeds) + 1
        return [*self.seeds, *range(spare, spare + count)][:count]


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
