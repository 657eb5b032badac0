"""Entries with choices marked in them, and the variants that those stand for.

`{{9|99}}` is one of several texts and `{{2..5}}` one of a range of numbers. `{{$w=9|99}}` names
a choice, and `{{$w}}` repeats it.
"""

import itertools
import math
import re

from dlcg.contest import limits
from dlcg.errors import BadInput

_MARK = re.compile(r"\{\{(?:\$(?P<name>\w+)(?:=|(?=\}\})))?(?P<options>.*?)\}\}", re.DOTALL)
_RANGE = re.compile(r"\s*(\d{1,9})\.\.(\d{1,9})\s*")


def variants(template: str) -> list[str]:
    """Every variant once, in the order that its options were written."""
    choices: dict[str, list[str]] = {}
    for mark in _MARK.finditer(template):
        if mark["options"] and _key(mark) in choices:
            raise BadInput(f"The choice ${mark['name']} is given options twice.")
        if mark["options"]:
            choices[_key(mark)] = _options(mark["options"])
    for mark in _MARK.finditer(template):
        if _key(mark) not in choices:
            raise BadInput(f"{mark[0]} has no options. Write them as in {{{{$w=9|99}}}}.")
    if not choices:
        raise BadInput("The file marks no choices. Write them as in {{9|99}} or {{2..5}}.")
    _require_few(math.prod(map(len, choices.values())))

    def spell(picks: tuple[str, ...]) -> str:
        picked = dict(zip(choices, picks, strict=True))
        return _MARK.sub(lambda mark: picked[_key(mark)], template).rstrip("\n")

    return list(dict.fromkeys(map(spell, itertools.product(*choices.values()))))


def _key(mark: re.Match[str]) -> str:
    return mark["name"] or f"at {mark.start()}"


def _options(text: str) -> list[str]:
    options: list[str] = []
    for option in text.split("|"):
        if ends := _RANGE.fullmatch(option):
            low, high = sorted(map(int, ends.groups()))
            _require_few(len(options) + high - low + 1)
            options += map(str, range(low, high + 1))
        else:
            options.append(option)
    return options


def _require_few(count: int) -> None:
    if count > limits.SWEEP_VARIANTS:
        raise BadInput(f"The choices make over {limits.SWEEP_VARIANTS:,} variants. Mark fewer.")
