from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import read_entries
from dlcg.cli._streams import print_file
from dlcg.contest.contest import Contest
from dlcg.judging import packing
from dlcg.judging.session import Session


@click.command()
@options.file_argument
@options.rules_option
@options.trust_option
def unpack(file: Path, selector: str | None, trust: bool) -> None:
    """Print the text that a packed entry runs. It runs only in the sandbox.

    A FILE of - reads standard input.
    """
    contest = Contest.find()
    course = contest.course(selector)
    (entry,) = read_entries(contest, course, [file])
    with Session(contest, course, device="cpu", trust=trust, needs_data=False) as session:
        plain = packing.unpack(session, entry)
    print_file(plain.content + b"\n")
    if plain is entry:
        click.echo("The entry does not end in an `exec`, so this is its own text.", err=True)
