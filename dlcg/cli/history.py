import json

import click
from msgspec.structs import asdict

from dlcg.cli import _options as options
from dlcg.cli._streams import print_file
from dlcg.contest.history import History
from dlcg.contest.rules import Unit
from dlcg.report import blocks
from dlcg.report.history import Attempts


@click.command()
@click.argument("number", required=False, type=click.IntRange(1))
@click.option(
    "--rules",
    "selector",
    metavar="NAME_OR_FILE",
    shell_complete=options.complete_course,
    help="List only this course's attempts.",
)
@click.option("--all", "everything", is_flag=True, help="List every attempt, not just the latest.")
@options.by_option
@options.json_option
def history(
    number: int | None, selector: str | None, everything: bool, by: Unit | None, as_json: bool
) -> None:
    """List the attempts made on this machine, and the best of each tier.

    With a NUMBER, print that attempt's source.
    """
    if number and not as_json:
        print_file(History().content_of(number))
        return
    attempts = Attempts(selector, by)
    if as_json:
        wanted = [each for each in attempts if number in (None, each.number)]
        click.echo("".join(f"{json.dumps(asdict(each))}\n" for each in wanted), nl=False)
        return
    click.echo(blocks.as_text(attempts.shown(everything)))
    if attempts:
        click.echo("\n`dlcg history NUMBER` prints an attempt's source, and --all lists every one.")
