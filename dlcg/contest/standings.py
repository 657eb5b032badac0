"""The leaderboard, computed from results and nothing else."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from dlcg.contest.course import Course
from dlcg.contest.entry import read_entry
from dlcg.contest.ledger import Ledger
from dlcg.contest.result import Result
from dlcg.contest.rules import UNIT_WORDS, Unit
from dlcg.text import counted


@dataclass(frozen=True)
class Place:
    tier: float
    rank: int
    result: Result


@dataclass
class Board:
    course: Course
    current: list[Result] = field(default_factory=list)
    """Results that still hold, refusals included."""
    stale: list[tuple[Result, str]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def reaching(self, tier: float) -> list[Result]:
        return [result for result in self.current if result.reaches(tier)]

    def places(self, tier: float, unit: Unit) -> list[Place]:
        """Shortest first. Equal lengths share a rank and are listed by accuracy."""
        ordered = sorted(
            self.reaching(tier),
            key=lambda result: (result.length(unit), -(result.accuracy or 0), result.entry),
        )
        lengths = [result.length(unit) for result in ordered]
        return [
            Place(tier, bisect_left(lengths, result.length(unit)) + 1, result) for result in ordered
        ]

    def tiers(self, unit: Unit) -> dict[float, list[Place]]:
        return {tier: self.places(tier, unit) for tier in reversed(self.course.rules.tiers)}

    def record(self, tier: float, unit: Unit | None = None) -> int | None:
        unit = unit or self.course.rules.counting
        return min((result.length(unit) for result in self.reaching(tier)), default=None)

    def published(self, unit: Unit) -> dict[float, int]:
        """The published records, which are known only in the course's own unit."""
        return self.course.rules.published if unit == self.course.rules.counting else {}

    def frontier(self, unit: Unit) -> list[Result]:
        """The entries that no other beats on both length and accuracy, shortest first."""
        best: list[Result] = []
        for place in self.places(0, unit):
            if not best or (place.result.accuracy or 0) > (best[-1].accuracy or 0):
                best.append(place.result)
        return best

    def unranked(self) -> list[tuple[Result, str]]:
        lowest = self.course.rules.tiers[0]
        return [
            *((result, f"stale: {reason}") for result, reason in self.stale),
            *(
                (result, f"below tier {lowest:g}" if result.ok else str(result.verdict))
                for result in self.current
                if result.tier is None
            ),
        ]

    def standing(self, result: Result, unit: Unit | None = None) -> "Standing | None":
        """Where `result` would stand in its highest tier, against every other entry."""
        if result.tier is None:
            return None
        return self.standing_in(result.tier, result, unit)

    def standing_in(self, tier: float, result: Result, unit: Unit | None = None) -> "Standing":
        unit = unit or self.course.rules.counting
        length = result.length(unit)
        rivals = [
            other.length(unit) for other in self.reaching(tier) if other.entry != result.entry
        ]
        rank = 1 + sum(rival < length for rival in rivals)
        return Standing(tier, rank, length - min(rivals) if rivals else None, unit)

    def records_broken(self, result: Result) -> list[float]:
        length = result.length(self.course.rules.counting)
        return [
            tier
            for tier in self.course.rules.tiers
            if result.reaches(tier) and length < (self.record(tier) or length + 1)
        ]

    def with_results(self, results: Iterable[Result]) -> "Board":
        by_entry = {result.entry: result for result in (*self.current, *results)}
        return Board(self.course, list(by_entry.values()))


@dataclass(frozen=True)
class Standing:
    tier: float
    rank: int
    behind: int | None
    """Length over the best rival's, or None without a rival."""
    unit: Unit

    def words(self, recorded: bool) -> str:
        holds, ties = ("holds", "ties") if recorded else ("would hold", "would tie")
        if self.behind is None:
            return f"tier {self.tier:g}: {holds} the record, with no rival yet"
        if self.behind == 0:
            return f"tier {self.tier:g}: {ties} the record"
        gap = counted(abs(self.behind), UNIT_WORDS[self.unit])
        if self.behind < 0:
            return f"tier {self.tier:g}: {holds} the record by {gap}"
        return f"tier {self.tier:g}: {gap} behind the record, in rank {self.rank}"


def load_board(course: Course, ledger: Ledger, data_digest: str | None = None) -> Board:
    results, problems = ledger.read_all()
    return replace(board_from(results, course, ledger, data_digest), problems=problems)


def board_from(
    results: Iterable[Result], course: Course, ledger: Ledger, data_digest: str | None
) -> Board:
    """Sort results into those that still hold for the ledger's entries and those that do not."""
    board = Board(course)
    for result in results:
        path = ledger.entry_file(result.entry)
        if path is None:
            board.stale.append((result, "the entry is gone"))
        elif read_entry(path).digest != result.source_digest:
            board.stale.append((result, "the entry has changed"))
        elif result.rules_digest != course.digest:
            board.stale.append((result, "the rules have changed"))
        elif data_digest and result.data_digest not in (None, data_digest):
            board.stale.append((result, "the data has changed"))
        else:
            board.current.append(result)
    return board
