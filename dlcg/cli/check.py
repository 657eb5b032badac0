import sys
from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import board_of, entries_in, print_outcome
from dlcg.contest.rules import load_rules
from dlcg.judging import judge as judging
from dlcg.judging.session import Session


@click.command()
@options.paths_argument
@options.rules_option
@options.results_option
@options.device_option
@options.trust_option
@options.json_option
def check(
    paths: tuple[Path, ...], course: str, results: Path, device: str, trust: bool, as_json: bool
) -> None:
    """Show length, layers and cost, with no data and no training."""
    rules = load_rules(course)
    entries = entries_in(paths, rules)
    all_valid = True
    with Session(rules, results, device=device, trust=trust, needs_data=False) as session:
        board = board_of(session)
        for outcome in session.each(judging.check, entries):
            all_valid &= outcome.result.ok
            print_outcome(outcome, board, as_json)
    sys.exit(0 if all_valid else 1)
