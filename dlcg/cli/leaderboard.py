import gc
import sys
from datetime import datetime
from pathlib import Path

import click

from dlcg.api.boards import boards
from dlcg.cli import _options as options
from dlcg.cli._streams import warn
from dlcg.contest.contest import Contest, TestSet
from dlcg.contest.rules import Unit
from dlcg.contest.times import parse_time
from dlcg.report import board as formats


def _moment(text: str) -> datetime:
    moment = parse_time(text)
    return moment if moment.tzinfo else moment.astimezone()


@click.command()
@options.rules_option
@options.results_option
@click.option(
    "--format",
    "form",
    type=click.Choice(list(formats.FORMATS)),
    default="table",
    show_default=True,
    help="html is one page that needs no other file, and has every course.",
)
@options.by_option
@click.option("--overall", is_flag=True, help="Rank the authors by their points over all tiers.")
@click.option(
    "--all", "every_entry", is_flag=True, help="List every entry, not just each author's shortest."
)
@click.option(
    "--as-of", type=_moment, metavar="TIME", help="Show an earlier board, as in '2027-03-01 18:00'."
)
@click.option("--official", is_flag=True, help="Leave out what was judged only on this machine.")
@options.on_option
def leaderboard(
    selector: str | None,
    results: Path | None,
    form: str,
    by: Unit | None,
    overall: bool,
    every_entry: bool,
    as_of: datetime | None,
    official: bool,
    on: TestSet | None,
) -> None:
    """Rank the recorded results in every tier."""
    # Nearly every object lives until the end, and searching them took a fifth of the time.
    gc.set_threshold(200_000)
    shown = boards(Contest.find(results), selector, on, as_of, official, form == "html")
    warn(*dict.fromkeys(problem for board in shown for problem in board.problems))
    if form in ("json", "csv"):
        warn(*(line for board in shown for line in formats.left_out(board)))
    text = formats.FORMATS[form](shown, formats.Showing(by, overall, every_entry))
    # Only the table is for this terminal. The rest are files, the same on every machine.
    encoding = sys.stdout.encoding if form == "table" else "utf-8"
    click.echo(text.encode(encoding, errors="backslashreplace"), nl=False)
