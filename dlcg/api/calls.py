"""What the commands and the Python interface both call, once they have a session."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec

from dlcg.contest.entry import Entry
from dlcg.contest.history import History, How
from dlcg.contest.result import Result
from dlcg.contest.standings import Board
from dlcg.contest.times import now
from dlcg.errors import BadInput, JudgeFault
from dlcg.judging import judge as judging
from dlcg.judging import recording, watching
from dlcg.judging.audit import audit
from dlcg.judging.judge import Outcome
from dlcg.judging.keeping import Judge, keeping
from dlcg.judging.session import Session
from dlcg.judging.sweeping import Sweep, check_or_estimate
from dlcg.report.judgement import Judgement, View, make_judgement
from dlcg.report.sweep import Swept, Tried


def check(session: Session, entries: Iterable[Entry], view: View) -> Iterator[Judgement]:
    for outcome in session.each(check_or_estimate, entries):
        yield make_judgement(outcome, session.board, view, _same_model(session, outcome))


def judge(
    session: Session,
    entries: Iterable[Entry],
    view: View,
    runs: int | None = None,
    record: bool = True,
    how: How = "judge",
) -> Iterator[Judgement]:
    """A judgement for each entry, as it ends. With a number of `runs`, nothing is recorded."""
    outcomes = session.each(_judge(view, runs, "runs" if runs else how), entries)
    # One time for all, so that the quicker to train is not thereby the first.
    began = now()
    timed = (_timed(outcome, began) for outcome in outcomes)
    return _judgements(session, timed, view, record and runs is None)


def judge_officially(session: Session, waiting: list[Entry]) -> Iterator[Judgement]:
    """Record texts from git, and take each out of `waiting` once it has its result."""
    for judgement in judge(session, list(waiting), View(), record=False):
        session.ledger.record(result := judgement.result)
        done = (Path(result.entry), result.source_digest)
        waiting[:] = [each for each in waiting if (each.path, each.digest) != done]
        yield judgement


def watch(session: Session, path: Path, view: View, runs: int | None) -> Iterator[Judgement]:
    outcomes = watching.watch(session, path, _judge(view, runs, "watch"))
    timed = (_timed(outcome, now()) for outcome in outcomes)
    return _judgements(session, timed, view, record=runs is None)


def sweep(session: Session, search: Sweep, on_variant: Callable[[Tried], object]) -> Swept:
    tried = []
    for variant in search.run(session):
        tried.append(Tried.of(variant, session.course))
        on_variant(tried[-1])
    return Swept.of(search, tried, session.board)


def verify(session: Session, paths: Sequence[Path] = ()) -> Iterator[tuple[Result, list[str]]]:
    """Each current result, or those of `paths`, with the ways in which it does not hold."""
    recorded = session.board
    wanted = set(map(session.ledger.name_of, session.contest.entry_files(session.course, paths)))
    results = [each for each in recorded.current if not paths or each.entry in wanted]
    if not (results or recorded.stale or recorded.problems):
        raise BadInput(f"There is no such result to verify in {session.ledger.folder}.")
    return session.each(audit, results)


def _judge(view: View, runs: int | None, how: How) -> Judge:
    return keeping(how, partial(judging.judge, runs=runs, by_epoch=view.explain))


def _timed(outcome: Outcome, time: datetime) -> Outcome:
    return replace(outcome, result=msgspec.structs.replace(outcome.result, time=time))


def _judgements(
    session: Session, outcomes: Iterator[Outcome], view: View, record: bool
) -> Iterator[Judgement]:
    board: Board = session.board
    for outcome in outcomes:
        try:
            if record and outcome.entry.is_file:
                outcome = recording.record(session, outcome)
        except JudgeFault:
            # A full disk must not hide a verdict that took minutes.
            yield make_judgement(outcome, board, view)
            raise
        yield make_judgement(outcome, board, view)
        board = board.with_results([outcome.result])


def _same_model(session: Session, outcome: Outcome) -> str | None:
    """Another entry on the board with this blueprint, or else an attempt that has a score."""
    if outcome.model is None:
        return None
    unit = session.rules.counting
    twins = [
        each
        for each in session.board.current
        if each.runs and each.runs[0].blueprint_digest == outcome.model
    ]
    if twins:
        twin = min(twins, key=lambda each: (each.entry == outcome.result.entry, each.length(unit)))
        return f"{twin.entry} ({twin.length(unit)} {unit}, {twin.accuracy:.2f}%)"
    with suppress(JudgeFault):
        if kept := History().with_model(outcome.model, session.course, session.data_digest):
            return f"attempt {kept.number} ({getattr(kept, unit)} {unit}, {kept.accuracy:.2f}%)"
    return None
