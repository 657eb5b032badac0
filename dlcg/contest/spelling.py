"""Rules as people type them, put into the one spelling that `Rules` knows."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, NoReturn, get_args

from dlcg.contest import rules
from dlcg.contest.rules import Budget, Data, Recipe, Rules, Section
from dlcg.contest.times import parse_time

_SECTIONS: dict[str, type[Section]] = {"": Rules, "data": Data, "recipe": Recipe, "budget": Budget}
_CHOICES = {
    "counting": rules.UNITS,
    "data.name": get_args(rules.DataName),
    "data.channels": get_args(rules.Channels),
    "data.background": get_args(rules.Background),
    "recipe.optimiser": get_args(rules.Optimiser),
    "recipe.schedule": get_args(rules.Schedule),
}
# Letter case, spaces, hyphens and underscores never matter, so these are only the other words.
_OTHER_NAMES = {
    "data": "dataset",
    "name": "dataset",
    "size": "image_size img_size resize",
    "validation": "val valid",
    "recipe": "training",
    "epochs": "num_epochs n_epochs max_epochs",
    "batch": "batch_size",
    "optimiser": "optimizer optim",
    "lr": "learning_rate",
    "schedule": "scheduler lr_schedule lr_scheduler",
    "flip": "horizontal_flip hflip",
    "seeds": "seed",
    "tflop": "tflops",
    "parameters": "params max_parameters max_params",
    "chars": "characters",
    "grey": "gray",
    "first": "channels_first",
    "last": "channels_last",
    "constant": "none",
}
_PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?)\s*%")


def respelt(typed: dict[Any, Any], section: str = "") -> dict[str, Any]:
    """Raises ValueError for a key or a word that it does not know. The rest is left to `Rules`."""
    document: dict[str, Any] = {}
    for typed_key, value in typed.items():
        key = _meant(typed_key, _keys(section)) or _refuse(str(typed_key), section)
        place = _place(section, key)
        if key in document:
            raise ValueError(f"`{place}` is given twice, once as `{typed_key}`")
        document[key] = None if value is None else _value(place, value)
    return {key: value for key, value in document.items() if value is not None}


def _value(place: str, value: Any) -> Any:
    if place == "data" and isinstance(value, str):
        value = {"name": value}
    if place in _SECTIONS and isinstance(value, dict):
        return respelt(value, place)
    if choices := _CHOICES.get(place):
        if choice := _meant(value, choices):
            return choice
        raise ValueError(f"`{place}` must be one of: {', '.join(choices)}")
    return _READERS[place](value) if place in _READERS else value


def _keys(section: str) -> tuple[str, ...]:
    return _SECTIONS[section].__struct_fields__


def _place(section: str, key: str) -> str:
    return f"{section}.{key}" if section else key


def _folded(word: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", word)).casefold()


def _spellings(words: Iterable[str]) -> dict[str, str]:
    return {
        _folded(spelling): word
        for word in words
        for spelling in (word, *_OTHER_NAMES.get(word, "").split())
    }


def _meant(typed: object, words: Iterable[str]) -> str | None:
    return _spellings(words).get(_folded(typed)) if isinstance(typed, str) else None


def _refuse(typed: str, section: str) -> NoReturn:
    unknown = f"there is no key `{_place(section, typed[:100])}`"
    for other in _SECTIONS:
        if key := _meant(typed, _keys(other)):
            where = f"indented under `{other}:`" if other else "at the start of a line"
            raise ValueError(f"{unknown}. `{key}` goes {where}")
    spellings = _spellings(_keys(section))
    (nearest,) = difflib.get_close_matches(_folded(typed[:100]), spellings, 1, cutoff=0)
    raise ValueError(f"{unknown}. The nearest is `{spellings[nearest]}`")


def _listed(value: Any) -> Any:
    """A list may lack its brackets."""
    if isinstance(value, str):
        return [each.strip() for each in value.split(",")]
    return [value] if isinstance(value, int | float) else value


def _points(value: Any) -> Any:
    typed = _PERCENTAGE.fullmatch(value) if isinstance(value, str) else None
    return rules.plain_number(float(typed[1])) if typed else value


def _share(value: Any) -> Any:
    points = _points(value)
    return value if points is value else float(Decimal(str(points)) / 100)


def _tiers(value: Any) -> Any:
    if not isinstance(tiers := _listed(value), list):
        return tiers
    numbers = [str(tier) for tier in tiers if isinstance(tier, str | int | float)]
    are_fractions = all(re.fullmatch(r"0?\.\d+|1|1\.0*", number) for number in numbers)
    if are_fractions and (fraction := next((n for n in numbers if 0 < float(n) < 1), None)):
        raise ValueError(
            f"`tiers` are percentages, so write {100 * float(fraction):g} for {fraction}. "
            f"For a tier that really is so low, write {fraction}%"
        )
    return list(map(_points, tiers))


def _published(value: Any) -> Any:
    return {_points(tier): value[tier] for tier in value} if isinstance(value, dict) else value


def _size(value: Any) -> Any:
    if isinstance(value, str) and (sides := re.fullmatch(r"(\d+)\s*[xX\xd7]\s*(\d+)", value)):
        if sides[1] != sides[2]:
            raise ValueError("`data.size` could be read either way. Write it as [height, width]")
        value = sides[1]
    size = _listed(value)
    return size * 2 if isinstance(size, list) and len(size) == 1 else size


def _deadline(value: Any) -> datetime:
    if (deadline := parse_time(str(value))).tzinfo is None:
        raise ValueError(
            "`deadline` needs a time zone, since machines differ in theirs. Write it as in "
            f"{deadline} +01:00, or with UTC"
        )
    return deadline


def _name(value: Any) -> Any:
    """YAML takes a column that is named in digits for a number."""
    return str(value) if type(value) is int else value


_READERS: dict[str, Callable[[Any], Any]] = {
    "tiers": _tiers,
    "published": _published,
    "close_call": _points,
    "seeds": _listed,
    "imports": _listed,
    "deadline": _deadline,
    "data.size": _size,
    "data.range": _listed,
    "data.label": _name,
    "recipe.warmup": _share,
    "recipe.label_smoothing": _share,
}
