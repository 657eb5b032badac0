"""Bringing a contest's judge and workflows up to this version."""

import json
import re
import tomllib
from pathlib import Path

from dlcg import __version__
from dlcg.contest.contest import RESULTS, Contest
from dlcg.contest.course import Course
from dlcg.contest.git import Git
from dlcg.contest.official import ADOPTED, OfficialBranch
from dlcg.contest.timeline import main_commit
from dlcg.errors import BadInput
from dlcg.files import write_whole, writing_to
from dlcg.hosting.github import BOT
from dlcg.hosting.machinery import JUDGE, judge_files, workflow_files

# Before this version, official results were commits of the main branch.
_FIRST_WITH_A_BRANCH = "0.4.0"


def upgrade(contest: Contest) -> list[str]:
    """Returns what was done. Rules, entries and results are left as they are."""
    root, git, courses = contest.root, Git(contest.root), contest.played()
    before = _version_of(root / JUDGE)
    if _numbers(before) > _numbers(__version__):
        raise BadInput(f"This contest has dlcg {before}, which is newer than this {__version__}.")
    files, done = workflow_files() | judge_files(courses), []
    if _numbers(before) < _numbers(_FIRST_WITH_A_BRANCH) and (adopted := _adopted(git, courses)):
        write_whole(root / ADOPTED, json.dumps(adopted, indent=1).encode() + b"\n")
        done.append(f"The official results of {', '.join(adopted)} stay official.")
    for name, content in workflow_files().items():
        path = root / name
        if path.is_file() and path.read_bytes() != content and not _is_committed(git, name):
            write_whole(root / f"{name}.old", path.read_bytes())
            done.append(f"{name} was not committed, so it is kept as {name}.old.")
    with writing_to(root / JUDGE):
        for path in sorted((root / JUDGE / "dlcg").rglob("*"), reverse=True):
            if path.is_symlink() or not path.is_dir():
                if path.relative_to(root).as_posix() not in files:
                    path.unlink()
            elif not any(path.iterdir()):
                path.rmdir()
    # The file with the version goes last, so that an upgrade that is cut short can be run again.
    for name in sorted(files, key=lambda name: name == f"{JUDGE}/pyproject.toml"):
        write_whole(root / name, files[name])
    return [f"The judge and the workflows were dlcg {before}, and are {__version__}.", *done]


def _version_of(judge: Path) -> str:
    try:
        return str(
            tomllib.loads((judge / "pyproject.toml").read_text("utf-8"))["project"]["version"]
        )
    except (OSError, ValueError, KeyError) as error:
        raise BadInput(
            f"There is no judge to upgrade in {judge}. Run this in a contest made by `dlcg init`."
        ) from error


def _numbers(version: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", version)))


def _is_committed(git: Git, name: str) -> bool:
    return git.is_repository and not git("status", "--porcelain", "--ignored", "--", name)


def _adopted(git: Git, courses: list[Course]) -> dict[str, str]:
    """For each course, the last commit that Publish made.

    Publish could not judge a private test set, so there it is what the organiser has committed.
    """
    tip = main_commit(git) if git.is_repository else None
    if not tip or OfficialBranch.of(git).tips:
        return {}
    if git.is_shallow:
        raise BadInput("Finding the official results needs the whole history. Fetch it.")
    adopted = {}
    for course in courses:
        subject = f"--grep=Record the {course.name} course's official results"
        filters = (f"--committer=+{BOT}@users.noreply.github.com>", subject, "--fixed-strings")
        last = git.line("log", "--first-parent", "--max-count=1", "--format=%H", *filters, tip)
        commit = last or (tip if course.has_private_test_set else None)
        if commit and git.files(commit, f"{RESULTS}/{course.name}"):
            adopted[course.name] = commit
    return adopted
