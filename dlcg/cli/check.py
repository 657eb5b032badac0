import sys
from pathlib import Path

import click

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import exit_status, print_judgements, read_entries
from dlcg.contest.contest import Contest
from dlcg.contest.rules import Unit
from dlcg.judging.session import Session
from dlcg.report.judgement import View


@click.command()
@options.paths_argument
@options.rules_option
@options.results_option
@options.device_option
@options.trust_option
@options.by_option
@options.explain_option
@options.json_option
def check(
    paths: tuple[Path, ...],
    selector: str | None,
    results: Path | None,
    device: str,
    trust: bool,
    by: Unit | None,
    explain: bool,
    as_json: bool,
) -> None:
    """Show length, layers and cost, with no data and no training.

    For a template, show how many variants it has and how long they take. A PATH of - reads standard
    input.
    """
    contest = Contest.find(results)
    course = contest.course(selector)
    entries = read_entries(contest, course, paths)
    with Session(contest, course, device=device, trust=trust, needs_data=False) as session:
        checked = print_judgements(
            session, calls.check(session, entries, View(by, explain)), as_json
        )
    sys.exit(exit_status(checked))
