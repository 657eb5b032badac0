import json
import re
from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import judge_and_print
from dlcg.contest.entry import read_entry
from dlcg.contest.rules import load_rules
from dlcg.hosting import official as steps
from dlcg.judging.judge import judge as judge_entry
from dlcg.judging.session import Session


@click.group()
def official() -> None:
    """The steps that CI takes after a merge."""


@official.command()
@options.rules_option
def plan(course: str) -> None:
    """Print the shards that the backlog splits into, as a JSON list."""
    click.echo(json.dumps(steps.shards(len(steps.backlog(load_rules(course))))))


@official.command()
@options.folder_argument
@options.rules_option
@options.device_option
@options.cluster_option
@click.option(
    "--shard", default="1/1", show_default=True, help="The share of the backlog to judge."
)
def judge(folder: Path, course: str, device: str, cluster: str | None, shard: str) -> None:
    """Judge what has no official result, and write the results to FOLDER."""
    parts = re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", shard)
    if not parts or int(parts[1]) > int(parts[2]):
        raise click.BadParameter("write it as in 2/3", param_hint="--shard")
    rules = load_rules(course)
    entries = map(read_entry, steps.backlog(rules)[int(parts[1]) - 1 :: int(parts[2])])
    with Session(rules, folder, device=device, cluster=cluster) as session:
        # Named from this checkout, wherever FOLDER is.
        session.ledger.root = Path.cwd()
        judge_and_print(session, session.each(judge_entry, entries), record=True, as_json=False)


@official.command()
@options.folder_argument
@options.rules_option
def commit(folder: Path, course: str) -> None:
    """Commit the results in FOLDER, and drop any that CI did not commit."""
    click.echo(f"Committed {steps.commit(load_rules(course), folder)} new results.")
