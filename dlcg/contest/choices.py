"""Entries with choices marked in them, and the variants that those stand for.

`{{9|99}}` is one of several texts and `{{2..5}}` one of a range of numbers. `{{$w=9|99}}` names
a choice, and `{{$w}}` repeats it.
"""

import itertools
import math
import operator
import re
from collections import Counter
from collections.abc import Iterator

from dlcg.contest import limits
from dlcg.contest.entry import coding_of
from dlcg.contest.rules import Unit
from dlcg.errors import BadInput

Picks = tuple[str, ...]
"""A variant, as the option that it takes of each choice. Its text could be far larger."""

_NAME = re.compile(r"\$(\w+)(?:=|\Z)")
_RANGE = re.compile(r"\s*(\d{1,9})\.\.(\d{1,9})\s*")
_PLAINLY_A_MARK = re.compile(r"\{\{(\$\w|\d+\.\.\d|[^{}|]*\|[^{}]*\}\})")


class Template:
    def __init__(self, text: str) -> None:
        *marks, (self._end, _) = _cut(text)
        keys = [_key(mark, place) for place, (_, mark) in enumerate(marks)]
        choices: dict[str, list[str]] = {}
        count = 1
        for key, options in keys:
            if options and key in choices:
                raise BadInput(f"The choice ${key} is given options twice.")
            if options:
                choices[key] = _options(options)
                count *= len(choices[key])
                _require_few(count)
        for (_, mark), (key, _) in zip(marks, keys, strict=True):
            if key not in choices:
                raise BadInput(f"{{{{{mark}}}}} has no options. Write them as in {{{{$w=9|99}}}}.")
        if not choices:
            raise BadInput("The file marks no choices. Write them as in {{9|99}} or {{2..5}}.")
        varied = {key: options for key, options in choices.items() if len(options) > 1}

        position = {key: index for index, key in enumerate(varied)}
        self._choices = list(varied.values())
        self._names = [f"{key}=" if " " not in key else "" for key in varied]
        self._coding = coding_of(text)
        self._parts: list[tuple[str, int]] = []
        fixed = ""
        for (before, _), (key, _) in zip(marks, keys, strict=True):
            fixed += before
            if key in varied:
                self._parts.append((fixed, position[key]))
                fixed = ""
            else:
                fixed += choices[key][0]
            _require_short(len(fixed))
        self._end = fixed + self._end
        self._uses = Counter(choice for _, choice in self._parts)
        longest = tuple(max(options, key=len) for options in self._choices)
        unvaried = sum(len(before) for before, _ in self._parts) + len(self._end)
        _require_short(unvaried + self._picked_length(longest, "chars"))

    @classmethod
    def marked_in(cls, text: str) -> Template | None:
        """None if the text marks no choice. A wrong mark is named only if it is plainly one."""
        try:
            template = cls(text)
        except BadInput:
            if _PLAINLY_A_MARK.search(text):
                raise
            return None
        return template if len(template) > 1 else None

    def __len__(self) -> int:
        return math.prod(map(len, self._choices))

    def spell(self, picks: Picks) -> str:
        text = "".join(before + picks[choice] for before, choice in self._parts) + self._end
        return text.rstrip("\n")

    def label(self, picks: Picks) -> str:
        """What a variant takes of each choice, as in `w=99 ReLU`."""
        words = (pick if re.fullmatch(r"\S+", pick) else repr(pick) for pick in picks)
        return " ".join(map(operator.add, self._names, words, strict=True))

    def by_length(self, unit: Unit) -> list[Picks]:
        """The variants, shortest first, with none of them spelt out."""
        return sorted(
            itertools.product(*self._choices),
            key=lambda picks: self._picked_length(picks, unit) - self._final_line_ends(picks),
        )

    def _picked_length(self, picks: Picks, unit: Unit) -> int:
        spelt = picks if unit == "chars" else [pick.encode(self._coding) for pick in picks]
        return sum(len(spelt[choice]) * uses for choice, uses in self._uses.items())

    def _final_line_ends(self, picks: Picks) -> int:
        """These are free."""
        tail = self._end
        for before, choice in reversed(self._parts):
            if tail.strip("\n"):
                break
            tail = before + picks[choice] + tail
        return len(tail) - len(tail.rstrip("\n"))


def _cut(text: str) -> Iterator[tuple[str, str]]:
    """Each mark's inside after the text before it, and last the text that remains."""
    done = 0
    while (start := text.find("{{", done)) >= 0 and (end := text.find("}}", start + 2)) >= 0:
        yield text[done:start], text[start + 2 : end]
        done = end + 2
    yield text[done:], ""


def _key(mark: str, place: int) -> tuple[str, str]:
    """A choice's name, and its options as written."""
    name = _NAME.match(mark)
    return (name[1], mark[name.end() :]) if name else (f"at {place}", mark)


def _options(text: str) -> list[str]:
    options: list[str] = []
    for option in text.split("|"):
        if ends := _RANGE.fullmatch(option):
            low, high = sorted(map(int, ends.groups()))
            _require_few(len(options) + high - low + 1)
            options += map(str, range(low, high + 1))
        else:
            options.append(option)
    return list(dict.fromkeys(options))


def _require_few(count: int) -> None:
    if count > limits.SWEEP_VARIANTS:
        raise BadInput(f"The choices make over {limits.SWEEP_VARIANTS:,} variants. Mark fewer.")


def _require_short(length: int) -> None:
    if length > limits.SOURCE_BYTES:
        raise BadInput(f"A variant would be over the limit of {limits.SOURCE_BYTES:,} bytes.")
