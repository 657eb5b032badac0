"""A pull request's scores, as data.

The pull request's own workflow writes this, so whoever reads it takes every string as text.
"""

import math
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from dlcg.contest.entry import author_key, author_of
from dlcg.contest.result import Result
from dlcg.contest.standings import Board, Standing, player_of
from dlcg.contest.times import EARLIEST
from dlcg.contest.verdicts import Verdict
from dlcg.errors import BadInput

Text = Annotated[str, Meta(max_length=5000)]
Number = Annotated[int, Meta(ge=-(10**9), le=10**9)]
Kind = Literal["foreign", "lost", "too_many", "ignored", "not_an_entry", "deleted", "given_up"]
Notice = tuple[Kind, Text]
_MAX_BYTES = 2**24


class Score(Struct, frozen=True):
    entry: Text
    verdict: Verdict
    message: Text
    line: Number | None
    chars: Number
    bytes: Number
    accuracy: float | None
    tier: float | None
    standing: Standing | None
    records: Annotated[list[float], Meta(max_length=100)]
    is_late: bool = False
    copy_of: Text | None = None


class Scores(Struct, frozen=True):
    course: Text
    scores: list[Score]


class Preview(Struct, frozen=True):
    courses: Annotated[list[Scores], Meta(max_length=100)]
    objections: list[Notice]
    """What keeps it from being merged."""
    notices: list[Notice]

    @property
    def passes(self) -> bool:
        verdicts = {score.verdict for course in self.courses for score in course.scores}
        return not self.objections and verdicts <= {Verdict.OK}


def scores_of(before: Board, after: Board, results: list[Result]) -> Scores:
    unit, tiers = before.course.rules.counting, before.course.rules.tiers
    holders = {tier: places[0].result for tier, places in after.tiers(unit).items() if places}
    earliest = sorted(before.current, key=lambda each: each.time or EARLIEST, reverse=True)
    originals = {each.source_digest: each for each in earliest if player_of(each) and each.source}

    def is_record(result: Result, tier: float) -> bool:
        # Beaten by a neighbour in the same pull request, it holds no record.
        is_best = tier in holders and holders[tier].entry == result.entry
        is_shorter = result.length(unit) < (before.record(tier, unit) or math.inf)
        return is_best and is_shorter and not after.is_late(result)

    def score(result: Result) -> Score:
        original = originals.get(result.source_digest, result).entry
        is_copy = author_key(author_of(original)) != author_key(author_of(result.entry))
        return Score(
            *(result.entry, result.verdict, result.message, result.line, result.chars),
            *(result.bytes, result.accuracy, result.tier, after.standing(result)),
            records=[tier for tier in tiers if is_record(result, tier)],
            is_late=after.is_late(result),
            copy_of=original if is_copy else None,
        )

    ordered = sorted(results, key=lambda result: result.entry)
    return Scores(before.course.title, list(map(score, ordered)))


def read_preview(path: Path) -> Preview:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(_MAX_BYTES), type=Preview)
    except (OSError, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not a report from `dlcg judge --report`: {error}") from error
