"""What the commands that run entries have in common."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import click

from dlcg.cli._streams import warn
from dlcg.contest import limits
from dlcg.contest.contest import Contest
from dlcg.contest.course import Course
from dlcg.contest.entry import Entry, decode_entry
from dlcg.judging.session import Session
from dlcg.report import blocks
from dlcg.report.judgement import Judgement
from dlcg.report.progress import RunDisplay
from dlcg.text import for_terminal

STANDARD_INPUT = Path("-")


def read_entries(contest: Contest, course: Course, paths: Sequence[Path]) -> list[Entry]:
    files = [path for path in paths if path != STANDARD_INPUT]
    entries = contest.entries(course, files) if files else []
    if STANDARD_INPUT in paths:
        content = sys.stdin.buffer.read(limits.SOURCE_BYTES + 1) if sys.stdin else b""
        entries.append(replace(decode_entry(Path("<stdin>"), content), is_file=False))
    return entries


@contextmanager
def showing_progress(session: Session, least_seconds: float = 0) -> Iterator[RunDisplay]:
    warn(*session.board.problems)
    if session.why_no_gpu:
        click.echo(f"Using the CPU, not the GPU. {for_terminal(session.why_no_gpu)}", err=True)
    with closing(RunDisplay(session.rules.recipe.epochs, least_seconds)) as display:
        session.display = display
        yield display


def print_judgements(
    session: Session, judgements: Iterator[Judgement], as_json: bool
) -> list[Judgement]:
    """Show the runs behind `judgements` as they train, and each verdict as it comes."""
    printed = []
    with showing_progress(session) as display:
        for judgement in judgements:
            printed.append(judgement)
            with display.paused():
                if as_json:
                    click.echo(judgement.as_json())
                    warn(*judgement.notes)
                else:
                    click.echo(blocks.as_text(judgement.shown, colour=True))
    return printed


def exit_status(judgements: list[Judgement]) -> int:
    return 0 if all(judgement.ok for judgement in judgements) else 1
