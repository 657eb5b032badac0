import os
import sys
from functools import partial
from pathlib import Path

import click
import msgspec

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import STANDARD_INPUT, exit_status, print_judgements, read_entries
from dlcg.contest.contest import Contest
from dlcg.contest.rules import Unit
from dlcg.files import write_whole
from dlcg.judging.session import Session
from dlcg.report.judgement import Judgement, View


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(path_type=Path))
@options.rules_option
@options.results_option
@options.device_option
@options.cluster_option
@options.trust_option
@options.json_option
@options.by_option
@options.explain_option
@options.fresh_option
@options.runs_option
@click.option("--watch", is_flag=True, help="Judge one file again whenever it is saved.")
@click.option(
    "--changed-since",
    "base",
    metavar="REF",
    help="In place of PATH: preview the entries committed since REF, under REF's rules and board.",
)
@click.option("--head", metavar="REF", help="With --changed-since: the commit to preview.")
@click.option(
    "--author", help="With --changed-since: point out changes outside this author's folder."
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    help="With --changed-since: write the scores here, for `dlcg report`.",
)
def judge(
    paths: tuple[Path, ...],
    selector: str | None,
    results: Path | None,
    device: str,
    cluster: str | None,
    trust: bool,
    as_json: bool,
    by: Unit | None,
    explain: bool,
    fresh: bool,
    runs: int | None,
    watch: bool,
    base: str | None,
    head: str | None,
    author: str | None,
    report: Path | None,
) -> None:
    """Train entries, score them and record the results.

    A PATH of - reads standard input, and records nothing. `dlcg history` has every attempt.
    """
    if bool(paths) == bool(base):
        raise click.UsageError("Give either PATH or --changed-since.")
    if not base and (head or author or report):
        raise click.UsageError("--head, --author and --report go with --changed-since.")
    if watch and (len(paths) != 1 or paths[0].is_dir() or paths[0] == STANDARD_INPUT):
        raise click.UsageError("--watch takes one file.")
    contest = Contest.find(results)
    open_session = partial(
        Session, contest, device=device, fresh=fresh, trust=trust, cluster=cluster
    )
    judged: list[Judgement] = []
    view = View(by, explain)
    if base:
        from dlcg.hosting.github import annotation
        from dlcg.hosting.proposal import Proposal

        proposal = Proposal(contest, selector, base, head or "HEAD")
        if proposal.entries:
            with open_session(proposal.course) as session:
                session.board = proposal.board
                judgements = calls.judge(session, proposal.entries, view, runs, record=False)
                judged = print_judgements(session, judgements, as_json)
        else:
            click.echo("No entry was added or changed.", err=True)
        previewed = [each.result for each in judged]
        if report:
            write_whole(report, msgspec.json.encode(proposal.preview(previewed, author)))
        for result in previewed:
            if os.environ.get("GITHUB_ACTIONS") and not result.ok:
                click.echo(annotation(result), err=True)
    else:
        course = contest.course(selector)
        entries = read_entries(contest, course, paths)
        with open_session(course) as session:
            if watch:
                click.echo("Judging on every save. Press Ctrl-C to stop.", err=True)
                judgements = calls.watch(session, paths[0], view, runs)
            else:
                judgements = calls.judge(session, entries, view, runs)
            judged = print_judgements(session, judgements, as_json)
    sys.exit(exit_status(judged))
