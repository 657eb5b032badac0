"""`judge --changed-since`."""

import os
from collections.abc import Callable
from pathlib import Path

import click
import msgspec

from dlcg.api import calls
from dlcg.cli._judging import print_judgements
from dlcg.contest.result import Result
from dlcg.files import write_whole
from dlcg.hosting.comment import HEADINGS
from dlcg.hosting.github import annotation
from dlcg.hosting.proposal import Proposal
from dlcg.hosting.review import review
from dlcg.judging.session import Session
from dlcg.report.judgement import View
from dlcg.text import for_terminal


def preview(
    proposal: Proposal,
    open_session: Callable[..., Session],
    view: View,
    runs: int | None,
    as_json: bool,
    contestant: str | None,
    report: Path | None,
) -> bool:
    """Print the scores and the objections, and say whether it passes."""
    judged: dict[str, list[Result]] = {}
    for course in proposal.courses:
        if not (entries := proposal.entries(course)):
            continue
        with open_session(course, needs_data=course.has_its_data) as session:
            session.board = proposal.board(course)
            if course.has_its_data:
                judgements = calls.judge(session, entries, view, runs, record=False)
            else:
                judgements = calls.check(session, entries, view)
            printed = print_judgements(session, judgements, as_json)
        judged[course.name] = [each.result for each in printed]
    if not judged:
        click.echo("No entry was added or changed.", err=True)
    reviewed = review(proposal, judged, contestant)
    if report:
        write_whole(report, msgspec.json.encode(reviewed))
    for kind, heading in HEADINGS.items():
        if texts := [for_terminal(text) for each, text in reviewed.objections if each == kind]:
            click.echo("\n  ".join([f"Not safe to merge. {heading}", *texts]), err=True)
    for result in (each for results in judged.values() for each in results):
        if os.environ.get("GITHUB_ACTIONS") and not result.ok:
            click.echo(annotation(result), err=True)
    return reviewed.passes
