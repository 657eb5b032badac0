"""`dlcg judge --changed-since`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import click
import msgspec

from dlcg.cli._judging import judge_and_print
from dlcg.contest.entry import Entry
from dlcg.contest.ledger import Ledger
from dlcg.contest.result import Result
from dlcg.contest.rules import Rules, available, load_rules
from dlcg.contest.standings import load_board
from dlcg.files import write_whole
from dlcg.judging.judge import Outcome
from dlcg.judging.session import Session


def preview_changes(
    base: str,
    head: str,
    course: str,
    results: Path,
    open_session: Callable[[Rules], Session],
    judge_one: Callable[[Session, Entry], Outcome],
    author: str | None,
    report: Path | None,
    as_json: bool,
) -> list[Result]:
    from dlcg.hosting.changes import changes_between, repository_root, working_in
    from dlcg.hosting.git import commit_id
    from dlcg.hosting.github import annotation
    from dlcg.hosting.preview import make_preview

    repository, base = repository_root(), commit_id(base)
    changes = changes_between(base, commit_id(head))
    with working_in(base):
        rules, courses = load_rules(course), available()
        # An organiser's private data lies beside the real rules file, not in git.
        rules = replace(rules, path=repository / rules.path)
        kept = (change for change in changes if not change.deleted)
        entries = [
            change.entry(repository) for change in kept if change.is_entry(rules.name, courses)
        ]
        judged = []
        if entries:
            with open_session(rules) as session:
                judged = judge_and_print(session, session.each(judge_one, entries), False, as_json)
        else:
            click.echo("No entry was added or changed.", err=True)
        board = load_board(rules, Ledger(results, rules.name))
    if report:
        write_whole(
            report, msgspec.json.encode(make_preview(board, judged, changes, courses, author))
        )
    if os.environ.get("GITHUB_ACTIONS"):
        for result in judged:
            if not result.ok:
                click.echo(annotation(result), err=True)
    return judged
