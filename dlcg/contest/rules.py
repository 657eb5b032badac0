"""Everything that a rules file decides."""

import hashlib
import statistics
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, astuple

Unit = Literal["chars", "bytes"]
UNITS: tuple[Unit, ...] = get_args(Unit)
UNIT_WORDS = {"chars": "character", "bytes": "byte"}
PublicData = Literal["cifar-10", "cifar-100", "mnist", "fashion-mnist"]
DataName = Literal[PublicData, "practice", "own"]
Channels = Literal["first", "last"]
Background = Literal["white", "black", "grey"]
Optimiser = Literal["sgd", "adam", "adamw"]
Schedule = Literal["constant", "linear", "cosine"]

Count = Annotated[int, Meta(ge=1, le=10**9)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
PositiveAmount = Annotated[float, Meta(gt=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, lt=1)]
Mean = Annotated[float, Meta(ge=-1e9, le=1e9)]
PracticeSize = Annotated[int, Meta(ge=1, le=200_000)]
Side = Annotated[int, Meta(ge=1, le=4096)]
Tier = Annotated[int, Meta(gt=0, le=100)] | Annotated[float, Meta(gt=0, le=100)]
Seed = Annotated[int, Meta(ge=0, lt=2**31)]

_STEP = 1e-6
_AROUND_SCORES = ("description", "published", "deadline", "max_entries")
_OWN_DATA_KEYS = ("train", "test", "validation", "size", "range", "channels", "label", "background")


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Defaults stay out of digests, so that a new optional key makes no result stale."""


class Data(Section, frozen=True):
    name: DataName
    mean: Mean | tuple[Mean, ...] = 0.5
    std: PositiveAmount | tuple[PositiveAmount, ...] = 0.5
    train_size: PracticeSize | None = None
    test_size: PracticeSize | None = None
    train: str | None = None
    test: str | None = None
    validation: str | None = None
    size: tuple[Side, Side] | None = None
    range: tuple[Mean, Mean] | None = None
    channels: Channels | None = None
    label: str | None = None
    background: Background | None = None

    def __post_init__(self) -> None:
        for owner, keys in (("practice", ("train_size", "test_size")), ("own", _OWN_DATA_KEYS)):
            for key in keys:
                is_given = getattr(self, key) is not None
                if self.name == owner and not is_given and (owner == "practice" or key == "train"):
                    raise ValueError(f"`name: {owner}` needs the key `{key}`")
                if self.name != owner and is_given:
                    raise ValueError(f"`{key}` goes only with `name: {owner}`")
        if self.validation and not self.test:
            raise ValueError(
                "`validation` stands in for a private `test` set. Name that too, or else "
                "rename `validation` to `test`"
            )
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("`range` must be the value of black, and then the higher one of white")


class Recipe(Section, frozen=True):
    epochs: Annotated[int, Meta(ge=1, le=10_000)]
    batch: Count
    optimiser: Optimiser
    lr: PositiveAmount
    momentum: Share = 0.9
    nesterov: bool = False
    weight_decay: Amount = 0.0
    label_smoothing: Share = 0.0
    schedule: Schedule = "constant"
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

    def allows(self, needs: Budget) -> bool:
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
        """Changes with any value that can change a result, and with no spelling or wording."""
        return _digest(self._scoring())

    def training_digest(self) -> str:
        """Changes only with what can change a run."""
        scoring = self._scoring()
        return _digest([scoring[key] for key in ("data", "recipe", "seeds", "imports")])

    def digest_as_typed(self) -> str:
        """What results of formats 1 and 2 hold, to which a default that is typed out mattered."""
        scoring = {key: value for key, value in asdict(self).items() if key not in _AROUND_SCORES}
        return _digest(Rules(**scoring))

    def _scoring(self) -> dict[str, Any]:
        """Values in one form. A few defaults stay in, as the shipped courses' digests have them."""
        data, recipe = _chosen(self.data), _chosen(self.recipe)
        data.pop("validation", None)
        for key in ("mean", "std"):
            value = getattr(self.data, key)
            data[key] = value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value
            if self.data.name == "practice" and data[key] == 0.5:
                del data[key]
        data |= {key: PurePath(data[key]).as_posix() for key in ("train", "test") if key in data}
        if self.recipe.optimiser == "sgd":
            recipe["momentum"] = self.recipe.momentum
        return {key: value for key, value in _chosen(self).items() if key not in _AROUND_SCORES} | {
            "data": data,
            "recipe": recipe,
            "tiers": list(map(plain_number, self.tiers)),
            "imports": ["torch", *sorted(set(self.imports) - {"torch"})],
        }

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


def plain_number(number: float) -> float:
    return int(number) if number % 1 == 0 else number


def _chosen(section: Section) -> dict[str, Any]:
    values = zip(msgspec.structs.fields(section), astuple(section), strict=True)
    return {field.name: value for field, value in values if value != field.default}


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
