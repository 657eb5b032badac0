import sys
from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import board_of, showing_progress
from dlcg.contest.entry import find_entries
from dlcg.contest.rules import available, load_rules
from dlcg.errors import BadInput
from dlcg.hosting.audit import audit
from dlcg.judging.session import Session
from dlcg.report.text import for_terminal


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(path_type=Path))
@options.rules_option
@options.results_option
@options.device_option
@options.cluster_option
@options.trust_option
def verify(
    paths: tuple[Path, ...],
    course: str,
    results: Path,
    device: str,
    cluster: str | None,
    trust: bool,
) -> None:
    """Audit recorded results by training them again.

    PATH narrows the audit to some entries. Nothing is recorded.
    """
    rules = load_rules(course)
    with (
        Session(rules, results, device=device, fresh=True, trust=trust, cluster=cluster) as session,
        showing_progress(session) as display,
    ):
        board = board_of(session)
        wanted = set(map(session.ledger.name_of, find_entries(paths, rules.name, available())))
        recorded = [
            each for each in board.current if each.ok and (not paths or each.entry in wanted)
        ]
        for result, reason in board.stale:
            click.echo(f"{for_terminal(result.entry)}: stale and unranked, as {reason}")
        if not (recorded or board.stale or board.problems):
            raise BadInput(f"There is no such result to verify in {session.ledger.folder}.")
        failed = 0
        for result, faults in session.each(audit, recorded):
            failed += bool(faults)
            finding = f"DOES NOT HOLD: {'; '.join(faults)}" if faults else "holds"
            with display.paused():
                click.echo(for_terminal(f"{result.entry}: {finding}"))
    click.echo(f"{len(recorded) - failed} of {len(recorded)} results hold.")
    sys.exit(1 if failed or board.problems else 0)
