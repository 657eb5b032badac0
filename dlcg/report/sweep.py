"""A sweep's variants and its end, for a person and for a script."""

import json
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from dlcg.contest.course import Course
from dlcg.contest.rules import UNIT_WORDS, Unit
from dlcg.contest.standings import Board
from dlcg.contest.verdicts import Verdict
from dlcg.judging.sweeping import Sweep, Variant
from dlcg.report import blocks
from dlcg.report.judgement import Judgement, View, make_judgement
from dlcg.text import counted, for_terminal

_LABEL_CHARS = 80
_LISTED = 10


class Tried(Struct, frozen=True):
    """One variant. One that was dropped is valid, but has no accuracy."""

    variant: str
    source: str
    verdict: Verdict
    message: str
    chars: int
    bytes: int
    accuracy: float | None
    tier: float | None
    seeds: int
    dropped: bool
    attempt: int | None

    @classmethod
    def of(cls, variant: Variant, course: Course) -> Tried:
        outcome, result = variant.outcome, variant.outcome.result
        message = result.message
        if outcome.dropped:
            last = outcome.dropped[-1]
            seen = "" if course.has_private_test_set else f"{last.accuracy:.1f}% "
            message = f"{seen}after {last.done:.0%} of its steps"
        return cls(
            *(variant.label, result.source, result.verdict, message, result.chars, result.bytes),
            *(result.accuracy, result.tier, len(result.runs), bool(outcome.dropped)),
            outcome.attempt,
        )

    def as_json(self) -> str:
        return json.dumps(msgspec.to_builtins(self))

    def as_line(self, unit: Unit) -> str:
        length, score, seeds, label = self.cells(unit)
        reason = f": {self.message}" if self.message else ""
        return for_terminal(f"{length:>4}  {score:<16} {seeds:<8} {label}{reason}")

    def cells(self, unit: Unit) -> tuple[str, str, str, str]:
        score = "dropped" if self.dropped else str(self.verdict)
        return (
            str(getattr(self, unit)),
            score if self.accuracy is None else f"{self.accuracy:.2f}%",
            counted(self.seeds, "seed") if self.seeds else "",
            self.variant[:_LABEL_CHARS],
        )


class Swept(Struct, frozen=True):
    """The end of a sweep. `closest` is the most accurate variant, if none wins."""

    winner: Judgement | None
    closest: Judgement | None
    variants: list[Tried]
    summary: tuple[str, ...]
    unit: Unit

    @classmethod
    def of(cls, sweep: Sweep, tried: list[Tried], board: Board) -> Swept:
        winner, closest = (
            make_judgement(each.outcome, board, View(sweep.unit)) if each else None
            for each in (sweep.winner, sweep.closest)
        )
        # A dropped variant that was then trained in full comes twice.
        tried = list({each.source: each for each in tried}.values())
        return cls(winner, closest, tried, tuple(_summary(sweep, tried, winner)), sweep.unit)

    def __repr__(self) -> str:
        return blocks.as_text(self._blocks())

    def _repr_html_(self) -> str:
        return blocks.as_html(self._blocks())

    def _blocks(self) -> Iterator[blocks.Block]:
        yield from self.summary
        if best := self.winner or self.closest:
            yield blocks.Code(best.source.split("\n"))
        ordered = sorted(self.variants, key=lambda each: -(each.accuracy or 0))[:_LISTED]
        header = (self.unit.capitalize(), "Score", "Seeds", "The most accurate variants")
        yield blocks.Table(header, [each.cells(self.unit) for each in ordered], right=(0, 1))


def _summary(sweep: Sweep, tried: list[Tried], winner: Judgement | None) -> Iterator[str]:
    def described(variant: Variant) -> str:
        result = variant.outcome.result
        length = counted(result.length(sweep.unit), UNIT_WORDS[sweep.unit])
        return f"{variant.label[:_LABEL_CHARS]}: {length}, {result.accuracy:.2f}%"

    if dropped := sum(each.dropped for each in tried):
        yield (
            f"{dropped:,} of {counted(len(tried), 'variant')} dropped early. "
            "With --all, or try_all=True in Python, every one trains to the end."
        )
    if sweep.winner and winner:
        yield f"The winner is {described(sweep.winner)}"
        if winner.spread is not None:
            passing = winner.passing[f"{sweep.tier:g}"]
            yield f"{passing} of {len(winner.runs)} seeds reach tier {sweep.tier:g}"
        yield from (f"by {UNIT_WORDS[unit]}s, {words}" for unit, words in winner.standings.items())
    else:
        yield f"No variant reaches tier {sweep.tier:g}."
    if sweep.closest:
        yield f"The closest miss is {described(sweep.closest)}"
