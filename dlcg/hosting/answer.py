"""Answering a pull request, from a workflow that the pull request cannot change."""

from msgspec.structs import replace

from dlcg.errors import JudgeFault
from dlcg.hosting.comment import NO_REPORT, as_markdown
from dlcg.hosting.github import GitHub, PullRequest
from dlcg.hosting.preview import Notice, Preview
from dlcg.hosting.review import trespasses

MAIN = "main"


def answer(github: GitHub, commit: str, preview: Preview | None, gate: bool) -> int:
    """Comment on each open pull request at `commit`, and count them.

    A pull request runs its own copy of Score, whose report is true only if that copy is main's.
    So the `gate` looks at the changed files again, and sets a status.
    """
    pulls, is_safe = github.pull_requests_at(commit), False
    for pull in pulls:
        shown = preview
        if gate and (found := _trespasses(github, pull, commit)):
            shown = replace(preview, objections=found) if preview else Preview([], found, [])
        github.put_comment(pull.number, as_markdown(shown) if shown else NO_REPORT)
        # Whoever opens a second pull request at an author's commit must not fail theirs.
        is_safe |= shown is not None and shown.passes and pull.base == MAIN
    if gate and pulls:
        github.put_status(commit, is_safe)
    return len(pulls)


def is_maintainer(github: GitHub, login: str) -> bool:
    """GitHub answers with an error for some accounts that have no role."""
    try:
        return github.is_maintainer(login)
    except JudgeFault:
        return False


def _trespasses(github: GitHub, pull: PullRequest, commit: str) -> list[Notice]:
    if pull.base != MAIN:
        return [("foreign", f"everything, since it is for {pull.base} and not for {MAIN}")]
    if is_maintainer(github, pull.author):
        return []
    if (names := github.changed_files(MAIN, commit)) is None:
        return [("foreign", "too many files to check: split this pull request")]
    return trespasses(names, pull.author)
