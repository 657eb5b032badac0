import sys
from functools import partial
from pathlib import Path

import click

from dlcg.api import calls
from dlcg.cli import _options as options
from dlcg.cli._judging import STANDARD_INPUT, exit_status, print_judgements, read_entries
from dlcg.contest.contest import Contest, TestSet
from dlcg.contest.rules import Unit
from dlcg.judging.session import Session
from dlcg.report.judgement import View
lazy from dlcg.cli._preview import preview
lazy from dlcg.hosting.proposal import Proposal


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(path_type=Path))
@options.rules_option
@options.on_option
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
    "--author",
    help="With --changed-since: fail if this contestant leaves their folder or loses a place.",
)
@click.option("--maintainer", is_flag=True, help="With --author: they may change anything.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, resolve_path=True, path_type=Path),
    help="With --changed-since: write the scores here, for `dlcg report`.",
)
def judge(
    paths: tuple[Path, ...],
    selector: str | None,
    on: TestSet | None,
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
    maintainer: bool,
    report: Path | None,
) -> None:
    """Train entries, score them and record the results.

    A PATH of - reads standard input, and records nothing. `dlcg history` has every attempt.
    """
    if bool(paths) == bool(base):
        raise click.UsageError("Give either PATH or --changed-since.")
    if not base and (head or author or maintainer or report):
        raise click.UsageError("--head, --author, --maintainer and --report need --changed-since.")
    if base and on:
        raise click.UsageError("A preview is always on the validation set, if there is one.")
    if watch and (len(paths) != 1 or paths[0].is_dir() or paths[0] == STANDARD_INPUT):
        raise click.UsageError("--watch takes one file.")
    contest = Contest.find(results)
    open_session = partial(
        Session, contest, device=device, fresh=fresh, trust=trust, cluster=cluster
    )
    view = View(by, explain)
    if base:
        proposal = Proposal(contest, selector, base, head or "HEAD")
        contestant = None if maintainer else author
        passes = preview(proposal, open_session, view, runs, as_json, contestant, report)
        sys.exit(0 if passes else 1)
    course = contest.course(selector, on)
    entries = read_entries(contest, course, paths)
    with open_session(course) as session:
        if watch:
            click.echo("Judging on every save. Press Ctrl-C to stop.", err=True)
            judgements = calls.watch(session, paths[0], view, runs)
        else:
            judgements = calls.judge(session, entries, view, runs)
        judged = print_judgements(session, judgements, as_json)
    sys.exit(exit_status(judged))
