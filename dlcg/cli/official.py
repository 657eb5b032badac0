import json
import math
import re
from dataclasses import replace
from pathlib import Path

import click

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import print_judgements
from dlcg.cli._streams import warn
from dlcg.contest.contest import Contest
from dlcg.contest.entry import read_entry
from dlcg.errors import NotJudged
from dlcg.hosting import official as steps
from dlcg.judging.session import Session
from dlcg.report.judgement import View

again_option = click.option(
    "--again",
    multiple=True,
    metavar="PATH",
    type=click.Path(path_type=Path),
    help="Count this entry, or this folder's entries, as having no result.",
)


@click.group()
def official() -> None:
    """The steps that CI takes after a merge."""


@official.command()
@options.rules_option
@again_option
def plan(selector: str | None, again: tuple[Path, ...]) -> None:
    """Print the shards that the backlog splits into, as a JSON list."""
    contest = Contest.find()
    click.echo(
        json.dumps(steps.shards(len(steps.backlog(contest, contest.course(selector), again))))
    )


@official.command()
@options.folder_argument
@options.rules_option
@options.device_option
@options.cluster_option
@click.option(
    "--shard", default="1/1", show_default=True, help="The share of the backlog to judge."
)
@again_option
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    default=math.inf,
    help="Leave for later whatever cannot be judged in this time.",
)
def judge(
    folder: Path,
    selector: str | None,
    device: str,
    cluster: str | None,
    shard: str,
    again: tuple[Path, ...],
    minutes: float,
) -> None:
    """Judge what has no official result, and write the results to FOLDER."""
    parts = re.fullmatch(r"([1-9]\d*)/([1-9]\d*)", shard)
    if not parts or int(parts[1]) > int(parts[2]):
        raise click.BadParameter("write it as in 2/3", param_hint="--shard")
    contest = Contest.find()
    course = contest.course(selector)
    files = steps.backlog(contest, course, again)[int(parts[1]) - 1 :: int(parts[2])]
    outgoing = replace(contest, results=folder.resolve())
    with Session(outgoing, course, device=device, cluster=cluster, seconds=60 * minutes) as session:
        try:
            judgements = calls.judge(session, map(read_entry, files), View())
            judged = print_judgements(session, judgements, as_json=False)
        except NotJudged as fault:
            # The judge works, and one entry must not fail every push.
            warn(*str(fault).splitlines())
        else:
            click.echo(f"Judged {len(judged)} of {len(files)} entries.", err=True)


@official.command()
@options.folder_argument
@options.rules_option
def commit(folder: Path, selector: str | None) -> None:
    """Commit the results in FOLDER, and drop any that CI did not commit."""
    contest = Contest.find()
    click.echo(f"Committed {steps.commit(contest, contest.course(selector), folder)} new results.")
