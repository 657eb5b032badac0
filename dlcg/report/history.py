"""The history of attempts, with the best of each tier."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from dlcg.contest.course import SUFFIXES
from dlcg.contest.history import Attempt, History
from dlcg.contest.rules import Unit
from dlcg.report import blocks
from dlcg.text import counted

_LATEST = 20
_SOURCE_CHARS = 50
_ABOUT = ("Chars", "Bytes", "Result", "Source")


class Attempts(list[Attempt]):
    """Oldest first. `best` holds the shortest that reaches each tier, by course."""

    def __init__(self, selector: str | None, unit: Unit | None = None) -> None:
        history = History()
        # A course's attempts outlive its rules file, so the name alone is used.
        path = Path(selector or "")
        course = selector and (path.stem if path.suffix.lower() in SUFFIXES else path.name)
        super().__init__(history.attempts(course))
        self.best = history.best(self, unit)

    def __repr__(self) -> str:
        return blocks.as_text(self.shown())

    def _repr_html_(self) -> str:
        return blocks.as_html(self.shown())

    def shown(self, everything: bool = False) -> Iterator[blocks.Block]:
        if not self:
            yield "No attempt has been made yet."
            return
        listed = self if everything else self[-_LATEST:]
        if len(listed) < len(self):
            yield f"The latest {_LATEST} of {counted(len(self), 'attempt')}:"
        header = ("Attempt", "When", "Course", "By", *_ABOUT)
        rows = [
            (str(each.number), _when(each), each.course, each.how, *_cells(each)) for each in listed
        ]
        yield blocks.Table(header, rows, right=(0, 4, 5))
        for course, tiers in self.best.items():
            if tiers:
                yield f"The best on {course}:"
                rows = [(f"{t:g}", str(each.number), *_cells(each)) for t, each in tiers.items()]
                yield blocks.Table(("Tier", "Attempt", *_ABOUT), rows, right=(0, 1, 2, 3))


def _when(attempt: Attempt) -> str:
    return f"{datetime.fromisoformat(attempt.time).astimezone():%Y-%m-%d %H:%M}"


def _cells(attempt: Attempt) -> tuple[str, ...]:
    """Entries differ less in their imports than in their last line."""
    last = attempt.source.rpartition("\n")[2]
    source = last if len(last) <= _SOURCE_CHARS else f"...{last[3 - _SOURCE_CHARS :]}"
    result = attempt.verdict if attempt.accuracy is None else f"{attempt.accuracy:.2f}%"
    return str(attempt.chars), str(attempt.bytes), result, source
