import json
import math
import os
import re
import time
from dataclasses import replace
from pathlib import Path

import click

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import print_judgements
from dlcg.cli._streams import warn
from dlcg.contest.contest import Contest
from dlcg.contest.official import BRANCH
from dlcg.errors import JudgeFault, NotJudged
from dlcg.hosting.answer import MAIN, is_maintainer
from dlcg.hosting.github import GitHub
from dlcg.hosting.official import Official, Work, shards, share
from dlcg.judging.session import Session

rules_option = click.option(
    "--rules", "selector", metavar="NAME_OR_FILE", help="One course.  [default: all in rules/]"
)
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
@rules_option
@again_option
def plan(selector: str | None, again: tuple[Path, ...]) -> None:
    """Print the shards that the backlog splits into, as a JSON list."""
    click.echo(json.dumps(shards(_backlog(Contest.find(), selector, again))))


@official.command()
@options.folder_argument
@rules_option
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
    waiting = share(_backlog(contest, selector, again), int(parts[1]), int(parts[2]))
    total, end = sum(len(work.entries) for work in waiting), time.monotonic() + 60 * minutes
    outgoing = replace(contest, results=folder.resolve())
    # Each board first has an equal share of the time, so that none waits for another's slow entry.
    for portion in [1 / len(waiting), 1] if len(waiting) > 1 and minutes < math.inf else [1]:
        for board, entries in waiting:
            if not entries or (seconds := min(60 * minutes * portion, end - time.monotonic())) <= 0:
                continue
            with Session(
                outgoing, board.course, device=device, cluster=cluster, seconds=seconds
            ) as session:
                session.board = board
                try:
                    print_judgements(session, calls.judge_officially(session, entries), False)
                except NotJudged as fault:
                    # The judge works, and one entry must not fail every push.
                    warn(*str(fault).splitlines())
    left = sum(len(work.entries) for work in waiting)
    click.echo(f"Judged {total - left} of {total} entries.", err=True)


@official.command()
@options.folder_argument
@rules_option
def commit(folder: Path, selector: str | None) -> None:
    """Add the results in FOLDER to the branch official-results, for you to push."""
    steps, pushes = Official(Contest.find(), selector), {}
    if os.environ.get("GITHUB_ACTIONS") and os.environ.get("GITHUB_TOKEN"):
        try:
            pushes = GitHub().pushes(MAIN, steps.branch.arrivals().commits)
        except JudgeFault as fault:
            warn(f"Entries get their times from the dates of their merges. {fault}")
    click.echo(f"Committed {steps.commit(folder.resolve(), pushes)} new results.")
    click.echo(f"To publish them: git push origin {BRANCH}", err=True)


@official.command()
@click.argument("login")
def maintainer(login: str) -> None:
    """Print whether LOGIN maintains the GitHub repository: true or false."""
    click.echo(json.dumps(is_maintainer(GitHub(), login)))


def _backlog(contest: Contest, selector: str | None, again: tuple[Path, ...]) -> list[Work]:
    steps = Official(contest, selector)
    warn(*(f"{name} is not judged here: {why}." for name, why in steps.passed_over().items()))
    return steps.backlog(again)
