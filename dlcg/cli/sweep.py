import sys
from pathlib import Path

import click

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import showing_progress
from dlcg.contest.contest import Contest
from dlcg.contest.entry import read_entry
from dlcg.contest.rules import Unit
from dlcg.errors import BadInput
from dlcg.files import write_whole
from dlcg.judging.session import Session
from dlcg.judging.sweeping import Sweep
from dlcg.report.sweep import Tried
from dlcg.text import for_terminal

_SHOWN_SECONDS = 30


@click.command()
@click.argument("template", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--tier", type=float, required=True, help="The tier to reach.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The new file for the winner.  [default: TEMPLATE-TIER.py]",
)
@click.option("--all", "try_all", is_flag=True, help="Drop no variant early, however hopeless.")
@options.by_option
@options.rules_option
@options.device_option
@options.cluster_option
@options.trust_option
@options.json_option
def sweep(
    template: Path,
    tier: float,
    output: Path | None,
    try_all: bool,
    by: Unit | None,
    selector: str | None,
    device: str,
    cluster: str | None,
    trust: bool,
    as_json: bool,
) -> None:
    """Find the shortest variant of an entry that reaches a tier.

    Mark choices in TEMPLATE as {{ReLU|ELU}} or {{2..5}}. Name one as {{$w=9|99}} to repeat it
    as {{$w}}. Nothing is recorded on the board.
    """
    contest = Contest.find()
    course = contest.course(selector)
    search = Sweep(course, read_entry(template), tier, by, try_all)
    output = output or template.with_name(f"{template.stem}-{tier:g}.py")
    if output.exists():
        raise BadInput(f"{output} exists already. Name another file with --output.")
    with (
        Session(contest, course, device=device, trust=trust, cluster=cluster) as session,
        showing_progress(session, _SHOWN_SECONDS) as display,
    ):

        def print_variant(tried: Tried) -> None:
            with display.paused():
                click.echo(tried.as_json() if as_json else tried.as_line(search.unit))

        click.echo(f"{len(search.template):,} variants on {for_terminal(course.title)}", err=True)
        swept = calls.sweep(session, search, print_variant)
    for line in swept.summary:
        click.echo(for_terminal(line), err=as_json or not swept.winner)
    if search.winner is None:
        sys.exit(1)
    write_whole(output, search.winner.outcome.entry.content + b"\n")
    click.echo(f"Wrote {for_terminal(str(output))}", err=as_json)
