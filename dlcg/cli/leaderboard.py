import sys
from pathlib import Path

import click

from dlcg.api import boards
from dlcg.cli import _options as options
from dlcg.cli._streams import warn
from dlcg.contest.contest import Contest
from dlcg.contest.rules import Unit
from dlcg.report import board as formats


@click.command()
@options.rules_option
@options.results_option
@click.option(
    "--format",
    "form",
    type=click.Choice(list(formats.FORMATS)),
    default="table",
    show_default=True,
    help="html is one page that needs no other file.",
)
@options.by_option
def leaderboard(selector: str | None, results: Path | None, form: str, by: Unit | None) -> None:
    """Rank the recorded results in every tier."""
    contest = Contest.find(results)
    course = contest.course(selector)
    board = boards.board(contest, course)
    warn(*board.problems, *(formats.left_out(board) if form in ("json", "csv") else []))
    text = formats.FORMATS[form](board, by or course.rules.counting)
    # Only the table is for this terminal. The rest are files, the same on every machine.
    encoding = sys.stdout.encoding if form == "table" else "utf-8"
    click.echo(text.encode(encoding, errors="backslashreplace"), nl=False)
