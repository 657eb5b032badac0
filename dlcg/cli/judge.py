import sys
from functools import partial
from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.cli._judging import entries_in, judge_and_print
from dlcg.cli._preview import preview_changes
from dlcg.contest.rules import load_rules
from dlcg.judging import watching
from dlcg.judging.judge import judge as judge_entry
from dlcg.judging.session import Session


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...", type=click.Path(path_type=Path))
@options.rules_option
@options.results_option
@options.device_option
@options.cluster_option
@options.trust_option
@options.json_option
@click.option("--fresh", is_flag=True, help="Train even if the cache knows the answer.")
@click.option("--runs", type=click.IntRange(1, 1000), help="Do this many runs, and record nothing.")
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
    course: str,
    results: Path,
    device: str,
    cluster: str | None,
    trust: bool,
    as_json: bool,
    fresh: bool,
    runs: int | None,
    watch: bool,
    base: str | None,
    head: str | None,
    author: str | None,
    report: Path | None,
) -> None:
    """Train entries, score them and record the results."""
    if bool(paths) == bool(base):
        raise click.UsageError("Give either PATH or --changed-since.")
    if not base and (head or author or report):
        raise click.UsageError("--head, --author and --report go with --changed-since.")
    if watch and (len(paths) != 1 or paths[0].is_dir()):
        raise click.UsageError("--watch takes one file.")
    open_session = partial(
        Session, results=results, device=device, fresh=fresh, trust=trust, cluster=cluster
    )
    judge_one = partial(judge_entry, runs=runs)
    if base:
        judged = preview_changes(
            base, head or "HEAD", course, results, open_session, judge_one, author, report, as_json
        )
    else:
        rules = load_rules(course)
        entries = entries_in(paths, rules)
        with open_session(rules) as session:
            if watch:
                click.echo("Judging on every save. Press Ctrl-C to stop.", err=True)
                outcomes = watching.watch(session, paths[0], judge_one)
            else:
                outcomes = session.each(judge_one, entries)
            judged = judge_and_print(session, outcomes, runs is None, as_json)
    sys.exit(0 if all(result.ok for result in judged) else 1)
