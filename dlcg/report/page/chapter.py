"""One board's part of the page: what it shows, and the address of each thing in it.

An address is made of names alone, so that a link outlives any change to the standings.
"""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import quote

from dlcg.contest.entry import HOUSE, SUBMISSIONS, author_key, author_of, folder_of
from dlcg.contest.overall import overall
from dlcg.contest.result import Result
from dlcg.contest.rules import UNITS, Unit
from dlcg.contest.standings import Board, player_of
from dlcg.report import explain
from dlcg.report.board import about_time, judge_command


class Listed(NamedTuple):
    result: Result
    address: str
    short_name: str
    """Without the folders that the author's name stands for."""
    author: str
    author_address: str
    marks: list[str]
    copy_of: str | None
    why_unranked: str | None


class Chapter:
    def __init__(self, board: Board, first_unit: Unit, every_entry: bool) -> None:
        self.board, self.course, self.first_unit = board, board.course, first_unit
        self.address = quote(board.course.board_name)
        self.tiers = {unit: board.tiers(unit, every_entry) for unit in UNITS}
        self.overall = {
            unit: {author_key(each.name): each for each in overall(board, unit)} for unit in UNITS
        }
        self.rules_in_words = explain.sections(board.course)
        self.about_time, self.judge_command = about_time(board), judge_command(board)
        self.entries: dict[tuple[str, str], Listed] = {}
        self.by_name: dict[str, Listed] = {}
        self.by_author: dict[str, list[Listed]] = defaultdict(list, {k: [] for k in board.authors})
        ranked = [(result, None) for result in board.current if result.tier is not None]
        for result, why in (*ranked, *board.unranked()):
            if (key := (result.entry, result.source_digest)) not in self.entries:
                self.entries[key] = listed = self._listed(result, why)
                self.by_name.setdefault(result.entry, listed)
                self.by_author[author_key(listed.author)].append(listed)

    def __getitem__(self, result: Result) -> Listed:
        return self.entries[result.entry, result.source_digest]

    def author_address(self, author: str) -> str:
        return f"{self.address}/author/{quote(author_key(author))}"

    def author_name(self, key: str) -> str:
        return self.board.authors.get(key, HOUSE if key == HOUSE else key)

    def shortest_in_ascii(self, tier: float, unit: Unit) -> int | None:
        """Only such an entry is comparable with the published records."""
        plain = (each for each in self.board.reaching(tier) if each.source.isascii())
        return min((each.length(unit) for each in plain if player_of(each)), default=None)

    def _listed(self, result: Result, why_unranked: str | None) -> Listed:
        name = result.entry.removeprefix(f"{SUBMISSIONS}/")
        kind = "file" if name == result.entry else "entry"
        # After a deadline an entry can have two texts. The one that counts has the plain address.
        version = f"@{quote(result.source_digest[:8])}" if result.entry in self.by_name else ""
        return Listed(
            result,
            address=f"{self.address}/{kind}/{quote(name)}{version}",
            short_name=name.removeprefix(f"{folder_of(result.entry) or ''}/"),
            author=self.board.author(result.entry),
            author_address=self.author_address(author_of(result.entry)),
            marks=self.board.marks(result),
            copy_of=self.board.copy_of(result),
            why_unranked=why_unranked,
        )
