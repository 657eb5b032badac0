"""The Python interface, which `dlcg` exports.

A `source` is an entry's text or its path, and `rules` is a course's name or its file.
"""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, get_args

from dlcg.api import calls
from dlcg.api.warm import warm_machine
from dlcg.contest import limits
from dlcg.contest.contest import Contest
from dlcg.contest.entry import Entry, entry_from_text, read_entry
from dlcg.contest.rules import UNITS, Unit
from dlcg.errors import BadInput
from dlcg.judging import packing, recording
from dlcg.judging.session import Session
from dlcg.judging.sweeping import Sweep
from dlcg.report.history import Attempts
from dlcg.report.judgement import Judgement, View
from dlcg.report.progress import RunDisplay
from dlcg.report.sweep import Swept

Text = str | os.PathLike[str]
Device = Literal["auto", "cpu", "cuda"]

_SHOWN_SECONDS = 10


def check(
    source: Text,
    rules: Text | None = None,
    *,
    by: Unit | None = None,
    explain: bool = False,
    device: Device = "auto",
    trust: bool = False,
) -> Judgement:
    """An entry's length, layers and cost, with no data and no training."""
    entry, view = _entry(source), View(_unit(by), explain)
    with _session(rules, device, trust, needs_data=False) as session:
        (judgement,) = calls.check(session, [entry], view)
    return judgement


def judge(
    source: Text,
    rules: Text | None = None,
    *,
    record: bool | Text = False,
    runs: int | None = None,
    by: Unit | None = None,
    explain: bool = False,
    fresh: bool = False,
    device: Device = "auto",
    trust: bool = False,
) -> Judgement:
    """Train an entry and score it. The attempt is kept in the history.

    `record=True` puts a file's result on the board. With a path for `record`, the entry is saved
    there first.
    """
    entry, view = _entry(source), View(_unit(by), explain)
    if runs is not None and not 1 <= runs <= limits.RUNS:
        raise BadInput(f"`runs` must be from 1 to {limits.RUNS:,}.")
    if record and runs:
        raise BadInput("With `runs`, the score is not the course's own, so it cannot be recorded.")
    if record is True and not entry.is_file:
        raise BadInput("A result belongs to a file. Name one, as in record='submissions/me/a.py'.")
    with _session(rules, device, trust, fresh=fresh) as session:
        if record and record is not True and not entry.problem:
            entry = recording.save_as(session, entry, Path(record))
        (judgement,) = calls.judge(session, [entry], view, runs, bool(record), "python")
    return judgement


def sweep(
    template: Text,
    tier: float,
    rules: Text | None = None,
    *,
    by: Unit | None = None,
    try_all: bool = False,
    device: Device = "auto",
    trust: bool = False,
) -> Swept:
    """The shortest variant of a template that reaches a tier. No file is written."""
    with _session(rules, device, trust) as session:
        search = Sweep(session.course, _entry(template), tier, _unit(by), try_all)
        return calls.sweep(session, search, lambda tried: None)


def pack(
    source: Text, rules: Text | None = None, *, by: Unit = "chars", trust: bool = False
) -> str:
    """The shortest known spelling of an entry that is proven to give the same model."""
    entry, unit = _entry(source), _unit(by) or "chars"
    with _session(rules, "cpu", trust, needs_data=False) as session:
        return packing.pack(session, entry, unit).source


def unpack(source: Text, rules: Text | None = None, *, trust: bool = False) -> str:
    """The text that a packed entry runs."""
    entry = _entry(source)
    with _session(rules, "cpu", trust, needs_data=False) as session:
        return packing.unpack(session, entry).source


def history(rules: Text | None = None, *, by: Unit | None = None) -> Attempts:
    """Every attempt made on this machine, or those on one course."""
    return Attempts(None if rules is None else os.fspath(rules), _unit(by))


def _entry(source: Text) -> Entry:
    # No entry is a single line that has no `=` and ends in .py.
    if isinstance(source, str) and not re.fullmatch(r"[^\n=]*\.py", source, re.IGNORECASE):
        return entry_from_text(Path("<text>"), source)
    if not isinstance(source, str | os.PathLike):
        kind = type(source).__name__
        raise BadInput(f"Length counts, so give the entry's text or its path, not a {kind}.")
    if not os.path.lexists(path := Path(source).expanduser()) or path.is_dir():
        raise BadInput(f"No such file: {path}")
    return read_entry(path)


def _unit(by: Unit | None) -> Unit | None:
    if by not in (None, *UNITS):
        raise BadInput(f"`by` must be one of {', '.join(UNITS)}.")
    return by


@contextmanager
def _session(
    rules: Text | None, device: Device, trust: bool, fresh: bool = False, needs_data: bool = True
) -> Iterator[Session]:
    if device not in get_args(Device):
        raise BadInput(f"`device` must be one of {', '.join(get_args(Device))}.")
    contest = Contest.find()
    course = contest.course(None if rules is None else os.fspath(rules))
    with (
        Session(
            contest,
            course,
            device=device,
            fresh=fresh,
            trust=trust,
            needs_data=needs_data,
            machines=warm_machine,
        ) as session,
        closing(RunDisplay(course.rules.recipe.epochs, _SHOWN_SECONDS)) as session.display,
    ):
        yield session
