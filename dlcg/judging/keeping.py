"""Putting each attempt in the history, however it ends."""

from collections.abc import Callable
from dataclasses import replace

from dlcg.contest.entry import Entry
from dlcg.contest.history import History, How
from dlcg.errors import JudgeFault
from dlcg.judging.judge import Outcome, blank_result
from dlcg.judging.session import Session
from dlcg.sandbox.watchdog import Cancelled

Judge = Callable[[Session, Entry], Outcome]


def keeping(how: How, judge: Judge) -> Judge:
    def judge_and_keep(session: Session, entry: Entry) -> Outcome:
        try:
            outcome = judge(session, entry)
        except Cancelled, JudgeFault:
            _kept(session, how, Outcome(entry, blank_result(session, entry)), "unfinished")
            raise
        return _kept(session, how, outcome, "dropped" if outcome.dropped else None)

    return judge_and_keep


def _kept(session: Session, how: How, outcome: Outcome, verdict: str | None) -> Outcome:
    try:
        entry, result = outcome.entry, outcome.result
        number = History().keep(session.course, how, entry, result, verdict, outcome.model)
    except JudgeFault as fault:
        # A full disk must not hide a verdict that took minutes.
        return replace(outcome, notes=(*outcome.notes, f"This attempt is not kept. {fault}"))
    return replace(outcome, attempt=number)
