"""What the commands that run entries have in common."""

import json
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from dlcg.contest.entry import Entry, find_entries, read_entry
from dlcg.contest.result import Result
from dlcg.contest.rules import Rules, available
from dlcg.contest.standings import Board, load_board
from dlcg.errors import BadInput
from dlcg.judging.judge import Outcome
from dlcg.judging.session import Session
from dlcg.report import verdict
from dlcg.report.progress import RunDisplay
from dlcg.report.text import for_terminal


def entries_in(paths: Iterable[Path], rules: Rules) -> list[Entry]:
    files = find_entries(paths, rules.name, available())
    if not files:
        raise BadInput(f"There is no .py entry for {rules.name} in {', '.join(map(str, paths))}.")
    return [read_entry(file) for file in files]


def board_of(session: Session) -> Board:
    board = load_board(session.rules, session.ledger, session.data_digest)
    for problem in board.problems:
        click.echo(f"Warning: {for_terminal(problem)}", err=True)
    return board


@contextmanager
def showing_progress(session: Session) -> Iterator[RunDisplay]:
    with closing(RunDisplay(session.course.recipe.epochs)) as display:
        session.display = display
        yield display


def print_outcome(outcome: Outcome, board: Board, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(verdict.as_json(outcome, board)))
    else:
        click.echo("\n".join(verdict.as_lines(outcome, board)))


def judge_and_print(
    session: Session, outcomes: Iterator[Outcome], record: bool, as_json: bool
) -> list[Result]:
    """Show the runs behind `outcomes` as they train, and each verdict as it comes."""
    board, results = board_of(session), []
    with showing_progress(session) as display:
        for outcome in outcomes:
            results.append(outcome.result)
            with display.paused():
                try:
                    if record and not session.ledger.record(outcome.result):
                        click.echo("This entry's earlier result is kept.", err=True)
                finally:
                    # A full disk must not hide a verdict that took minutes.
                    print_outcome(outcome, board, as_json)
            board = board.with_results([outcome.result])
    return results
