"""One entry's outcome as a player gets it: a JSON line, a Python object, or words."""

import json
import statistics
from dataclasses import dataclass

import msgspec

from dlcg.contest.ledger import path_as_text
from dlcg.contest.result import Result
from dlcg.contest.rules import UNITS, Unit
from dlcg.contest.standings import Board
from dlcg.contest.times import in_words
from dlcg.datasets import class_names
from dlcg.judging.judge import Outcome
from dlcg.report import blocks, wording


@dataclass(frozen=True)
class View:
    """What the player has asked to see."""

    by: Unit | None = None
    explain: bool = False


class Judgement(Result, frozen=True, kw_only=True):
    """A result, and what it means on the board. docs/guide.md lists the fields."""

    practice: bool
    cached: bool
    recorded: bool
    attempt: int | None
    standings: dict[Unit, str]
    records: dict[str, int | None]
    passing: dict[str, int]
    spread: float | None
    estimated_seconds: float | None
    inexact: str | None
    shares: tuple[float, ...]
    same_as: str | None
    variants: int | None
    printed: str | None
    by_epoch: tuple[float, ...] | None
    by_class: dict[str, float | None] | None
    notes: tuple[str, ...]
    result: Result
    """As it is stored, with the entry named from the top of the contest."""
    shown: tuple[blocks.Block, ...] = ()

    def as_json(self) -> str:
        fields = msgspec.to_builtins(msgspec.structs.replace(self, shown=()))
        del fields["format"], fields["source"], fields["result"], fields["shown"]
        del fields["terms"], fields["earlier"]
        return json.dumps(fields)

    def __repr__(self) -> str:
        return blocks.as_text(self.shown)

    def _repr_html_(self) -> str:
        return blocks.as_html(self.shown)


def make_judgement(
    outcome: Outcome, board: Board, view: View, same_as: str | None = None
) -> Judgement:
    result, rules = outcome.result, board.course.rules
    unit = view.by or rules.counting
    # Plain text is as long in either unit, so it has a place on both boards.
    units = list(dict.fromkeys((unit, *UNITS) if result.source.isascii() else (unit,)))
    standings = {
        each: standing.words(outcome.recorded)
        for each in units
        if (standing := board.standing(result, each))
    }
    accuracies = [run.accuracy for run in result.runs]
    marks = outcome.marks if view.explain and not board.course.has_private_test_set else None
    names = class_names(board.course) if marks else []
    known = msgspec.structs.asdict(result)
    known["time"] = board.timed(result).time if outcome.recorded else None
    known["entry"] = path_as_text(outcome.entry.path)
    known["message"] = result.message or _summary(outcome, standings.get(unit), board)
    judgement = Judgement(
        **known,
        practice=board.course.is_practice,
        cached=outcome.cached,
        recorded=outcome.recorded,
        attempt=outcome.attempt,
        standings=standings,
        records={f"{tier:g}": board.record(tier, unit) for tier in rules.tiers},
        passing={
            f"{t:g}": sum(each >= t for each in accuracies) for t in rules.tiers if accuracies
        },
        spread=statistics.stdev(accuracies) if len(accuracies) > 1 else None,
        estimated_seconds=None if outcome.seconds is None else round(outcome.seconds, 1),
        inexact=outcome.inexact or None,
        shares=outcome.shares,
        same_as=same_as,
        variants=outcome.variants,
        printed=outcome.heard.printed if view.explain else None,
        by_epoch=marks.by_epoch if marks else None,
        by_class=dict(zip(names, marks.by_class, strict=True)) if marks else None,
        notes=outcome.notes,
        result=result,
    )
    return msgspec.structs.replace(judgement, shown=tuple(wording.show(judgement, board, units)))


def _summary(outcome: Outcome, standing: str | None, board: Board) -> str:
    if outcome.result.accuracy is None:
        return "a template" if outcome.variants else "valid"
    rules = board.course.rules
    words = standing or f"below tier {rules.tiers[0]:g}"
    if rules.deadline and board.is_late(outcome.result):
        words = f"late, and so not ranked: the deadline was {in_words(rules.deadline)}"
    return f"{words}{' (from the cache)' if outcome.cached else ''}"
