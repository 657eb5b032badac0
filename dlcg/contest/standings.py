"""The leaderboard: who holds which place in each tier."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import msgspec

from dlcg.contest.course import Course
from dlcg.contest.entry import author_key, author_of, folder_of, is_example
from dlcg.contest.result import Result
from dlcg.contest.rules import UNIT_WORDS, Unit
from dlcg.contest.timeline import Timeline
from dlcg.contest.times import EARLIEST, is_by, now
from dlcg.text import counted


class Place(NamedTuple):
    tier: float
    rank: int
    result: Result


@dataclass
class Board:
    course: Course
    current: list[Result] = field(default_factory=list)
    """Results that hold and count, refusals included."""
    stale: list[tuple[Result, str]] = field(default_factory=list)
    left_out: list[tuple[Result, str]] = field(default_factory=list)
    """Results that hold but do not count, and why."""
    waiting: list[str] = field(default_factory=list)
    """Entries with no result."""
    authors: dict[str, str] = field(default_factory=dict)
    """Everyone with an entry or a folder: by key, the spelling to show."""
    copies: dict[tuple[str, str], str] = field(default_factory=dict)
    """By an entry's name and digest, another author's entry that had that text first."""
    excess: set[str] = field(default_factory=set)
    """Entries past their author's limit."""
    unofficial: set[tuple[str, str]] = field(default_factory=set)
    """By name and digest, what only this machine has judged, if others have official results."""
    problems: list[str] = field(default_factory=list)
    timeline: Timeline = field(default_factory=Timeline)
    as_of: datetime | None = None

    @property
    def is_final(self) -> bool:
        return not is_by(self.as_of or now(), self.course.rules.deadline)

    def author(self, entry: str) -> str:
        return self.authors.get(author_key(author := author_of(entry)), author)

    def copy_of(self, result: Result) -> str | None:
        return self.copies.get((result.entry, result.source_digest))

    def marks(self, result: Result) -> list[str]:
        """What a reader should know before trusting a row."""
        marks = ["no sandbox"] if result.sandbox == "none" else []
        return marks + ["unofficial"] * ((result.entry, result.source_digest) in self.unofficial)

    def published(self, unit: Unit) -> dict[float, int]:
        return self.course.rules.published if unit == self.course.rules.counting else {}

    def is_entered(self, result: Result) -> bool:
        """Whether a board of some time shows this text. A draft beside a git history is on none."""
        arrival = self.timeline.arrival(result.entry, result.source_digest)
        return arrival is not None or not self.timeline.events

    def timed(self, result: Result) -> Result:
        """A new result, with the time that this board would give it."""
        twin = self._by_entry.get(result.entry)
        time = self.timeline.arrival(result.entry, result.source_digest)
        if time is None:
            same = twin is not None and twin.source_digest == result.source_digest
            time = twin.time if twin and same else result.time or now()
        return msgspec.structs.replace(result, time=time)

    def is_late(self, result: Result) -> bool:
        return not is_by(self.timed(result).time, self.course.rules.deadline)

    def reaching(self, tier: float) -> list[Result]:
        return [result for result in self.current if result.reaches(tier)]

    def places(self, tier: float, unit: Unit, every_entry: bool = False) -> list[Place]:
        """Shortest first. Equal lengths share a rank, and the earliest of them is listed first."""
        rows: dict[str, Result] = {}
        example = []
        for result, player in self._ordered[unit]:
            if (result.accuracy or 0) < tier:
                continue
            if player is None:
                example.append(result)
            else:
                rows.setdefault(result.entry if every_entry else player, result)
        ordered = list(rows.values()) or example
        lengths = [result.length(unit) for result in ordered]
        return [
            Place(tier, bisect_left(lengths, length) + 1, result)
            for length, result in zip(lengths, ordered, strict=True)
        ]

    def tiers(self, unit: Unit, every_entry: bool = False) -> dict[float, list[Place]]:
        tiers = reversed(self.course.rules.tiers)
        return {tier: self.places(tier, unit, every_entry) for tier in tiers}

    def record(self, tier: float, unit: Unit | None = None) -> int | None:
        unit = unit or self.course.rules.counting
        holders = (each for each, player in self._ordered[unit] if player and each.reaches(tier))
        return next((each.length(unit) for each in holders), None)

    def frontier(self, unit: Unit) -> list[Result]:
        """The entries that no other beats on both length and accuracy, shortest first."""
        best: list[Result] = []
        for result in sorted(self.reaching(0), key=lambda r: (r.length(unit), -(r.accuracy or 0))):
            if not best or (result.accuracy or 0) > (best[-1].accuracy or 0):
                best.append(result)
        return best

    def unranked(self) -> list[tuple[Result, str]]:
        lowest = self.course.rules.tiers[0]
        return [
            *self.left_out,
            *((result, f"stale: {reason}") for result, reason in self.stale),
            *(
                (result, f"below tier {lowest:g}" if result.ok else str(result.verdict))
                for result in self.current
                if result.tier is None
            ),
        ]

    def standing(self, result: Result, unit: Unit | None = None) -> Standing | None:
        """Where `result` would stand in its highest tier, against every other entry."""
        if result.tier is None or self.is_late(result):
            return None
        unit = unit or self.course.rules.counting
        result = self.timed(result)
        length, player = result.length(unit), player_of(result)
        bests: dict[str, Result] = {}
        for other, its_player in self._ordered[unit]:
            if its_player and other.entry != result.entry and other.reaches(result.tier or 0):
                bests.setdefault(its_player, other)
        own = bests.pop(player or "", None)
        rivals = list(bests.values())
        return Standing(
            result.tier or 0,
            rank=1 + sum(rival.length(unit) < length for rival in rivals),
            behind=length - rivals[0].length(unit) if rivals else None,
            unit=unit,
            is_first=not rivals or _order(result, unit) < _order(rivals[0], unit),
            behind_own=max(0, length - own.length(unit)) if own else 0,
        )

    def with_results(self, results: Iterable[Result], without: Iterable[str] = ()) -> Board:
        """The board after some changes, which a final one does not follow."""
        gone = set() if self.is_final else set(without)
        kept = {name: result for name, result in self._by_entry.items() if name not in gone}
        kept |= {each.entry: self.timed(each) for each in results if not self.is_late(each)}
        return replace(self, current=list(kept.values()))

    @cached_property
    def _by_entry(self) -> dict[str, Result]:
        return {result.entry: result for result in self.current}

    @cached_property
    def _ordered(self) -> dict[Unit, list[tuple[Result, str | None]]]:
        scored = [(result, player_of(result)) for result in self.current if result.ok]
        return {
            "chars": sorted(scored, key=lambda pair: _order(pair[0], "chars")),
            "bytes": sorted(scored, key=lambda pair: _order(pair[0], "bytes")),
        }


def player_of(result: Result) -> str | None:
    """Who has one row in a tier: an author, or each of the house's entries. Not the example."""
    if folder := folder_of(result.entry):
        return author_key(folder)
    return None if is_example(result.entry, result.source) else f"/{result.entry}"


def _order(result: Result, unit: Unit) -> tuple[int, datetime, float, str]:
    return result.length(unit), result.time or EARLIEST, -(result.accuracy or 0), result.entry


class Standing(msgspec.Struct, frozen=True):
    tier: float
    rank: int
    behind: int | None
    """Length over the best rival's, or None without a rival."""
    unit: Unit
    is_first: bool = False
    behind_own: int = 0
    """Length over the author's own best."""

    def words(self, recorded: bool) -> str:
        holds, ties = ("holds", "ties") if recorded else ("would hold", "would tie")
        gap = counted(abs(self.behind_own or self.behind or 0), UNIT_WORDS[self.unit])
        if self.behind_own:
            where = f"{gap} behind its author's best"
        elif self.behind is None:
            where = f"{holds} the record, with no rival yet"
        elif self.behind == 0:
            where = f"{holds} the record, being first" if self.is_first else f"{ties} the record"
        elif self.behind < 0:
            where = f"{holds} the record by {gap}"
        else:
            where = f"{gap} behind the record, in rank {self.rank}"
        return f"tier {self.tier:g}: {where}"
