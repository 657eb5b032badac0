from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import read_entries
from dlcg.cli._streams import print_file
from dlcg.contest.contest import Contest
from dlcg.contest.rules import UNITS, Unit
from dlcg.judging import packing
from dlcg.judging.session import Session


@click.command()
@options.file_argument
@click.option(
    "--by", type=click.Choice(UNITS), default="chars", show_default=True, help="What to save."
)
@options.rules_option
@options.trust_option
def pack(file: Path, by: Unit, selector: str | None, trust: bool) -> None:
    """Print the shortest known spelling of an entry, proven to give the same model.

    A FILE of - reads standard input.
    """
    contest = Contest.find()
    course = contest.course(selector)
    (entry,) = read_entries(contest, course, [file])
    with Session(contest, course, device="cpu", trust=trust, needs_data=False) as session:
        packed = packing.pack(session, entry, by)
    print_file(packed.content + b"\n")
    length = f"{packed.length('chars')} characters and {packed.length('bytes')} bytes"
    if packed is entry:
        click.echo(f"No known packing is shorter than the entry's {length}.", err=True)
    else:
        was = f"{entry.length('chars')} and {entry.length('bytes')}"
        click.echo(f"{length}, from {was}. It gives the same model on every seed.", err=True)
