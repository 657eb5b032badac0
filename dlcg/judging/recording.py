"""Putting a result on the board, and seeing to it that what it replaces can be had back."""

import shlex
from dataclasses import replace
from pathlib import Path

from dlcg.contest.entry import Entry, entry_from_text, read_entry
from dlcg.contest.history import History
from dlcg.contest.ledger import path_as_text
from dlcg.contest.result import Result
from dlcg.contest.rules import UNIT_WORDS, UNITS
from dlcg.contest.terms import under
from dlcg.errors import BadInput, JudgeFault
from dlcg.files import write_whole
from dlcg.judging.judge import Outcome, blank_result
from dlcg.judging.session import Session


def record(session: Session, outcome: Outcome) -> Outcome:
    earlier = session.ledger.stored(outcome.result.entry)
    held = under(session.course, earlier) if earlier else None
    notes = [_way_back(session, outcome, held)] if isinstance(held, Result) else []
    if not (recorded := session.ledger.record(outcome.result, session.board.is_entered)):
        notes = ["This entry's earlier result is kept."]
    return replace(outcome, recorded=recorded, notes=(*outcome.notes, *filter(None, notes)))


def save_as(session: Session, entry: Entry, path: Path) -> Entry:
    """The entry as a file. Any text that was there goes into the history first."""
    if path.exists() or path.is_symlink():
        earlier = read_entry(path)
        if earlier.problem:
            raise BadInput(f"{path} was not overwritten, as it is no entry. {earlier.problem}")
        _ensure_kept(session, earlier, blank_result(session, earlier), "unfinished")
    write_whole(path, entry.content + b"\n")
    return read_entry(path)


def _way_back(session: Session, outcome: Outcome, earlier: Result) -> str | None:
    """Nothing, unless `earlier` held a place that the outcome does not keep."""
    result, counting = outcome.result, session.rules.counting
    if earlier.tier is None or earlier.source == result.source:
        return None
    longer = [unit for unit in (counting, *UNITS) if result.length(unit) > earlier.length(unit)]
    if result.reaches(earlier.tier) and not longer:
        return None
    unit = longer[0] if result.reaches(earlier.tier) else counting
    lost = (
        f"This replaces a better result: tier {earlier.tier:g} in {earlier.length(unit)} "
        f"{UNIT_WORDS[unit]}s."
    )
    try:
        number = _ensure_kept(session, entry_from_text(Path(), earlier.source), earlier)
    except JudgeFault:
        return f"{lost} Its source was {earlier.source!r}"
    file = shlex.quote(path_as_text(outcome.entry.path))
    return f"{lost} To get it back, run `dlcg history {number} > {file}` and judge that."


def _ensure_kept(session: Session, entry: Entry, result: Result, verdict: str | None = None) -> int:
    history = History()
    known = history.with_source(result.source_digest)
    if known and (known.accuracy is not None or result.accuracy is None):
        return known.number
    return history.keep(session.course, "replaced", entry, result, verdict)
