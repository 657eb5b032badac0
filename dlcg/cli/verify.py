import sys
from pathlib import Path

import click

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import showing_progress
from dlcg.contest.contest import Contest, TestSet
from dlcg.judging.session import Session
from dlcg.text import for_terminal


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path))
@options.rules_option
@options.on_option
@options.results_option
@options.device_option
@options.cluster_option
@options.trust_option
def verify(
    paths: tuple[Path, ...],
    selector: str | None,
    on: TestSet | None,
    results: Path | None,
    device: str,
    cluster: str | None,
    trust: bool,
) -> None:
    """Audit recorded results by training them again.

    PATH narrows the audit to some entries. Nothing is recorded.
    """
    contest = Contest.find(results)
    course = contest.course(selector, on)
    with (
        Session(
            contest, course, device=device, fresh=True, trust=trust, cluster=cluster
        ) as session,
        showing_progress(session) as display,
    ):
        board = session.board
        for result, reason in board.stale:
            click.echo(f"{for_terminal(result.entry)}: stale and unranked, as {reason}")
        holds = []
        for result, faults in calls.verify(session, paths):
            holds.append(not faults)
            finding = f"DOES NOT HOLD: {'; '.join(faults)}" if faults else "holds"
            with display.paused():
                click.echo(for_terminal(f"{result.entry}: {finding}"))
    click.echo(f"{sum(holds)} of {len(holds)} results hold.")
    sys.exit(0 if all(holds) and not board.problems else 1)
