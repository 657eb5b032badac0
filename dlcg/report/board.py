"""The leaderboard in each of its formats, other than the web page."""

import csv
import io
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from dlcg.contest.overall import POINTS_FOR_A_RECORD, overall
from dlcg.contest.result import Result
from dlcg.contest.rules import UNIT_WORDS, Unit
from dlcg.contest.standings import Board, Place
from dlcg.contest.times import in_words
from dlcg.text import for_markdown, for_spreadsheet, for_terminal, markdown_table, table
lazy from dlcg.report.page import render

Escape = Callable[[str], str]
Row = dict[str, Any]

_HEADER = ("Rank", "Chars", "Bytes", "Accuracy", "Author", "Entry")
_FIELDS = (
    *("tier", "rank", "entry", "author", "chars", "bytes", "accuracy", "course", "practice"),
    *("sandbox", "validation", "time", "copy_of"),
)
_OVERALL_FIELDS = ("rank", "author", "points", "course", "practice", "validation")


@dataclass(frozen=True)
class Showing:
    """What the reader has asked to see."""

    by: Unit | None = None
    overall: bool = False
    every_entry: bool = False

    def unit(self, board: Board) -> Unit:
        return self.by or board.course.rules.counting


class _Section(NamedTuple):
    heading: str
    rows: Sequence[Sequence[str]]
    if_empty: str = ""


@dataclass
class _Listing:
    """Sections that share their columns."""

    header: Sequence[str]
    right: Sequence[int] = ()
    sections: list[_Section] = field(default_factory=list)


def as_table(boards: Sequence[Board], showing: Showing) -> str:
    blocks = []
    for board in boards:
        blocks.append("\n".join(_headings(board, showing, for_terminal)))
        for listing in _listings(board, showing, str):
            # One table, cut into sections, so that the columns line up all the way down.
            cells = (row for section in listing.sections for row in section.rows)
            lines = iter(table(listing.header, cells, listing.right))
            header = next(lines)
            for heading, rows, if_empty in listing.sections:
                body = [header, *islice(lines, len(rows))] if rows else [for_terminal(if_empty)]
                blocks.append("\n  ".join([heading, *body]) if heading else "\n".join(body))
    return "\n\n".join(blocks) + "\n"


def as_markdown(boards: Sequence[Board], showing: Showing) -> str:
    blocks = []
    for board in boards:
        title, *notes = _headings(board, showing, for_markdown)
        blocks += [f"# {title}", *notes]
        for listing in _listings(board, showing, for_markdown):
            for heading, rows, if_empty in listing.sections:
                blocks += [f"## {heading}"] if heading else []
                blocks.append(markdown_table(listing.header, rows) if rows else if_empty)
    return "\n\n".join(blocks) + "\n"


def as_json(boards: Sequence[Board], showing: Showing) -> str:
    return msgspec.json.format(msgspec.json.encode(_rows(boards, showing, str))).decode() + "\n"


def as_csv(boards: Sequence[Board], showing: Showing) -> str:
    rows = _rows(boards, showing, for_spreadsheet)
    usual = _OVERALL_FIELDS if showing.overall else _FIELDS
    fields = dict.fromkeys([*usual, *(key for row in rows for key in row)])
    # Each course adds the columns of its own tiers, and they belong together.
    columns = sorted(fields, key=lambda name: name == "copy_of")
    writer = csv.DictWriter(text := io.StringIO(), columns)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_html(boards: Sequence[Board], showing: Showing) -> str:
    return render(boards, showing)


FORMATS = {
    "table": as_table,
    "markdown": as_markdown,
    "json": as_json,
    "csv": as_csv,
    "html": as_html,
}


def judge_command(board: Board) -> str:
    """What puts an entry on this board."""
    return f"dlcg judge --rules {shlex.quote(board.course.selector)} submissions/your-name/entry.py"


def left_out(board: Board) -> list[str]:
    """What could have had a place, and has none in the formats for scripts."""
    return [
        *(f"{result.entry} is stale and not ranked: {why}." for result, why in board.stale),
        *(f"{result.entry} is not ranked: {why}." for result, why in board.left_out),
        *(f"{name} is not judged yet." for name in board.waiting if board.is_final),
    ]


def about_time(board: Board) -> list[str]:
    """Which moment the board shows, and whether it can still change."""
    lines = [f"As it stood at {in_words(board.as_of)}."] if board.as_of else []
    if deadline := board.course.rules.deadline:
        state = "was" if board.is_final else "is"
        counts = " The entries count as they stood then." if board.is_final else ""
        lines.append(f"The deadline {state} {in_words(deadline)}.{counts}")
    return lines


def _rows(boards: Sequence[Board], showing: Showing, escape: Escape) -> list[Row]:
    rows = _author_rows if showing.overall else _place_rows
    return [row for board in boards for row in rows(board, showing, escape)]


def _place_rows(board: Board, showing: Showing, escape: Escape) -> Iterator[Row]:
    course = board.course
    for places in board.tiers(showing.unit(board), showing.every_entry).values():
        for tier, rank, result in places:
            original = board.copy_of(result)
            values = (
                *(tier, rank, escape(result.entry), escape(board.author(result.entry))),
                *(result.chars, result.bytes, result.accuracy, escape(course.name)),
                *(course.is_practice, escape(result.sandbox), course.is_validation),
                *(result.time and result.time.isoformat(), original and escape(original)),
            )
            yield dict(zip(_FIELDS, values, strict=True))


def _author_rows(board: Board, showing: Showing, escape: Escape) -> Iterator[Row]:
    course, unit = board.course, showing.unit(board)
    for author in overall(board, unit):
        values = (
            *(author.rank, escape(author.name), round(float(author.points), 2)),
            *(escape(course.name), course.is_practice, course.is_validation),
        )
        row: Row = dict(zip(_OVERALL_FIELDS, values, strict=True))
        for tier in course.rules.tiers:
            place = author.places.get(tier)
            row[f"{unit}_{tier:g}"] = place and place.result.length(unit)
        originals = {board.copy_of(place.result) for place in author.places.values()}
        yield row | {"copy_of": escape(", ".join(sorted(filter(None, originals)))) or None}


def _headings(board: Board, showing: Showing, escape: Escape) -> list[str]:
    kind = "Overall standings" if showing.overall else "Leaderboard"
    title = f"{kind} of {escape(board.course.title)}, by {UNIT_WORDS[showing.unit(board)]}s"
    scoring = f"Each tier gives {POINTS_FOR_A_RECORD:,} x the record / the author's length."
    return [title, *about_time(board), *([scoring] if showing.overall else [])]


def _listings(board: Board, showing: Showing, escape: Escape) -> Iterator[_Listing]:
    command = escape(judge_command(board))
    invitation = f"No entry is ranked yet, so every record is open. To take one, run: {command}"
    ranked = (_authors if showing.overall else _tiers)(board, showing, escape)
    is_empty = not any(section.rows for section in ranked.sections)
    yield _Listing(_HEADER, (), [_Section("", [], invitation)]) if is_empty else ranked
    unranked = [(_name(board, result, escape), why) for result, why in board.unranked()]
    unranked += [(escape(name), "not judged yet") for name in board.waiting if board.is_final]
    if unranked and (not showing.overall or board.waiting or board.stale):
        yield _Listing(("Entry", "Why"), (), [_Section("Not ranked", unranked)])


def _tiers(board: Board, showing: Showing, escape: Escape) -> _Listing:
    unit, listing = showing.unit(board), _Listing(_HEADER, range(4))
    for tier, places in board.tiers(unit, showing.every_entry).items():
        published = board.published(unit).get(tier)
        heading = f"Tier {tier:g}%" + (f" (published record: {published})" if published else "")
        rows = [_cells(board, place, escape) for place in places]
        listing.sections.append(_Section(heading, rows, "Open: no entry has reached it."))
    return listing


def _authors(board: Board, showing: Showing, escape: Escape) -> _Listing:
    unit, tiers = showing.unit(board), board.course.rules.tiers
    rows = []
    for author in overall(board, unit):
        places = [author.places.get(tier) for tier in tiers]
        lengths = (str(place.result.length(unit)) if place else "-" for place in places)
        marks = {mark for place in places if place for mark in _marks(board, place.result, escape)}
        name = escape(author.name) + "".join(f" ({mark})" for mark in sorted(marks))
        rows.append((str(author.rank), f"{float(author.points):.2f}", *lengths, name))
    header = ("Rank", "Points", *(f"{tier:g}%" for tier in tiers), "Author")
    return _Listing(header, range(len(header) - 1), [_Section("", rows)])


def _cells(board: Board, place: Place, escape: Escape) -> tuple[str, ...]:
    result = place.result
    numbers = (str(place.rank), str(result.chars), str(result.bytes), f"{result.accuracy:.2f}%")
    return (*numbers, escape(board.author(result.entry)), _name(board, result, escape))


def _name(board: Board, result: Result, escape: Escape) -> str:
    return escape(result.entry) + "".join(f" ({mark})" for mark in _marks(board, result, escape))


def _marks(board: Board, result: Result, escape: Escape) -> list[str]:
    original = board.copy_of(result)
    return board.marks(result) + ([f"a copy of {escape(original)}"] if original else [])
