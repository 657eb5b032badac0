"""Searching variants of an entry for the shortest that reaches a tier."""

from collections.abc import Iterator
from itertools import groupby

from dlcg.contest.entry import Entry
from dlcg.judging.judge import Outcome, judge
from dlcg.judging.session import Session


def sweep(session: Session, variants: list[Entry], tier: float) -> Iterator[Outcome]:
    """Judge the variants, shortest first, to the end of the first length that reaches the tier."""

    def length(entry: Entry) -> int:
        return entry.length(session.course.counting)

    for _, equally_long in groupby(sorted(variants, key=length), length):
        reached = False
        for outcome in session.each(
            lambda session, entry: judge(session, entry, aim=tier), equally_long
        ):
            reached |= outcome.result.reaches(tier)
            yield outcome
        if reached:
            return
