"""A branch's changes, to be judged under the rules and against the boards of its base.

Both are read from git's objects, so that nothing of the branch is ever checked out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dlcg.contest.boards import Boards
from dlcg.contest.contest import RULES, Contest, by_course_name, scored_on
from dlcg.contest.course import Course
from dlcg.contest.entry import SUBMISSIONS, Entry
from dlcg.contest.git import File, Git
from dlcg.contest.official import committed_results
from dlcg.contest.standings import Board
from dlcg.datasets import own_data_digest


@dataclass(frozen=True)
class _ContestAt(Contest):
    """With the rules of a commit. They keep their paths, beside which private data lies."""

    commit: str

    @cached_property
    def files(self) -> dict[str, File]:
        return {file.name: file for file in Git(self.root).files(self.commit)}

    @cached_property
    def own_courses(self) -> dict[str, Path]:
        names = (name for name in self.files if name.rpartition("/")[0] == RULES)
        return by_course_name(self.root / name for name in names)

    def name_of(self, path: Path) -> str | None:
        path = path.parent.resolve() / path.name
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None

    def rules_file(self, path: Path) -> bytes | None:
        if file := self.files.get(self.name_of(path) or ""):
            return Git(self.root).contents([file])[file.object_id]
        return (
            super().rules_file(path)
            if path in self.courses.values() or not self.name_of(path)
            else None
        )


class Proposal:
    def __init__(self, contest: Contest, selector: str | None, base: str, head: str) -> None:
        self._git = Git(contest.root)
        self._base = _ContestAt(contest.root, contest.results, self._git.commit_id(base))
        self._boards = Boards(self._base, self._base.commit)
        self.changes = self._git.changes(self._base.commit, self._git.commit_id(head))
        # Never the private test set, even where it is at hand: contestants read the scores.
        self.courses = [scored_on(course, None) for course in self._base.played(selector)]

    def changes_to(self, course: Course) -> list[File]:
        plays = self._boards.plays(course)
        inside = (file for file in self.changes if file.name.startswith(f"{SUBMISSIONS}/"))
        return [file for file in inside if plays(file.name)]

    def names_after(self, course: Course) -> set[str]:
        """The course's entries once this is merged."""
        changes = self.changes_to(course)
        names = {*filter(self._boards.plays(course), self._boards.committed)}
        return (names | {file.name for file in changes}) - {f.name for f in changes if f.deleted}

    def entries(self, course: Course) -> list[Entry]:
        files = [file for file in self.changes_to(course) if not file.deleted]
        entries = self._git.entries(files)
        return [replace(entries[file.key], path=Path(file.name)) for file in files]

    def board(self, course: Course) -> Board:
        ledger, digest = self._base.ledger(course), own_data_digest(course)
        if self._boards.branch.exists:
            return self._boards.official(course, digest)
        if folder := self._base.name_of(ledger.folder):
            found = committed_results(
                self._git, self._base.files, folder, ledger, self._base.commit
            )
        else:
            found = ledger.read_all()
        return self._boards.of_committed(course, *found, digest)
