"""The steps after a merge: finding what has no official result, and recording new results."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from dlcg.contest.boards import Boards
from dlcg.contest.contest import Contest
from dlcg.contest.course import Course
from dlcg.contest.entry import Entry
from dlcg.contest.ledger import added, encode_result, path_as_text
from dlcg.contest.official import ARRIVALS, BRANCH, OfficialBranch
from dlcg.contest.standings import Board
from dlcg.contest.terms import with_terms
from dlcg.contest.timeline import Arrivals, read_timeline
from dlcg.contest.times import now
from dlcg.datasets import own_data_digest
from dlcg.errors import BadInput
from dlcg.versions import judge_versions

_ENTRIES_A_SHARD = 4
_MAX_SHARDS = 20


class Work(NamedTuple):
    board: Board
    entries: list[Entry]


class Official:
    def __init__(self, contest: Contest, selector: str | None = None) -> None:
        self._contest, self._boards = contest, Boards(contest)
        self.branch = self._boards.branch
        if not self._boards.tip:
            raise BadInput(
                f"Official results are for committed entries, and {contest.root} has none."
            )
        if self.branch.git.is_shallow:
            raise BadInput("Entries' times need the whole history. Run `git fetch --unshallow`.")
        self._tip = self._boards.tip
        played = contest.played(selector)
        self._courses = [each for c in played for each in (c.on_validation, c) if each]

    def passed_over(self) -> dict[str, str]:
        """Why a board is not judged here and now, by its name."""
        reasons = {}
        for course in self._courses:
            if missing := [path for path in course.own_data if not path.exists()]:
                reasons[course.board_name] = f"its data is not at {os.path.normpath(missing[0])}"
            elif course.on_validation and course.rules.deadline and not course.is_over:
                reasons[course.board_name] = "its test set stays private until the deadline"
        return reasons

    def backlog(self, again: Iterable[Path] = ()) -> list[Work]:
        """Everything to judge, not just the last push's entries: GitHub drops queued runs.

        That is each text with no current result, each refusal by another version of the judge,
        and what lies under `again`.
        """
        folders = [self._name_of(path) for path in again]
        courses = (each for each in self._courses if each.board_name not in self.passed_over())
        return [work for course in courses if (work := self._work(course, folders)).entries]

    def commit(self, judged: Path, pushes: Mapping[str, datetime]) -> int:
        """Add the results under `judged` to the branch, and count them. Nothing is ever removed."""
        changed, count = dict[str, bytes](), 0
        for course in self._courses:
            ledger = replace(self._contest, results=judged).ledger(course)
            new, problems = ledger.read_all()
            if problems:
                raise BadInput("\n".join(problems))
            old = {result.entry: result for result in self.branch.results(ledger)[0]}
            results = {name: with_terms(result, course) for name, result in old.items()}
            for result in (each for whole in new for each in whole.every_version):
                if whole := added(result, results.get(result.entry)):
                    count += whole != results.get(result.entry)
                    results[result.entry] = whole
            for name, result in results.items():
                path = f"{course.board_name}/{ledger.result_file(name).name}"
                if name not in old and path in self.branch.files:
                    raise BadInput(f"{BRANCH}:{path} does not open, and is not overwritten.")
                if result != old.get(name):
                    changed[path] = encode_result(result)
        known = self.branch.arrivals()
        commits = known.commits | read_timeline(self.branch.git, self._tip, known, pushes).commits
        if changed or commits != known.commits or len(self.branch.tips) != 1:
            changed[ARRIVALS] = msgspec.json.format(msgspec.json.encode(Arrivals(commits, now())))
            self.branch.git(
                "fast-import",
                "--quiet",
                "--date-format=now",
                given=b"".join(_stream(self.branch, changed, self._tip)),
            )
        else:
            # So that there is always a branch to push.
            self.branch.git("update-ref", f"refs/heads/{BRANCH}", self.branch.tips[0])
        return count

    def _name_of(self, path: Path) -> str:
        if not os.path.lexists(path) or not path.resolve().is_relative_to(self._contest.root):
            raise BadInput(f"No such file or folder in the contest: {path}")
        return path_as_text(path.resolve().relative_to(self._contest.root))

    def _work(self, course: Course, again: Sequence[str]) -> Work:
        board = self._boards.official(course, own_data_digest(course))
        done = {
            (result.entry, result.source_digest)
            for result in (*board.current, *(result for result, _ in board.left_out))
            if (result.ok or result.versions == judge_versions())
            and not any(Path(result.entry).is_relative_to(folder) for folder in again)
        }
        then = board.timeline.at(course.rules.deadline) if board.is_final else {}
        plays = self._boards.plays(course)
        wanted = {
            (name, entry.digest): replace(entry, path=Path(name))
            for name, entry in (*then.items(), *self._boards.committed.items())
            if plays(name) and name not in board.excess
        }
        return Work(board, [entry for key, entry in wanted.items() if key not in done])


def shards(backlog: Sequence[Work]) -> list[str]:
    count = min(_MAX_SHARDS, math.ceil(len(_files(backlog)) / _ENTRIES_A_SHARD))
    return [f"{number}/{count}" for number in range(1, count + 1)]


def share(backlog: Sequence[Work], number: int, count: int) -> list[Work]:
    """An entry's texts stay together, since their results share a file."""
    mine = set(_files(backlog)[number - 1 :: count])
    shares = (
        Work(board, [each for each in entries if (board.course.board_name, each.path) in mine])
        for board, entries in backlog
    )
    return [work for work in shares if work.entries]


def _files(backlog: Sequence[Work]) -> list[tuple[str, Path]]:
    return sorted({(w.board.course.board_name, each.path) for w in backlog for each in w.entries})


def _stream(branch: OfficialBranch, changed: Mapping[str, bytes], tip: str) -> Iterator[bytes]:
    """For `git fast-import`, which touches no working folder and heeds no .gitignore."""

    def data(content: bytes) -> bytes:
        return b"data %d\n%b\n" % (len(content), content)

    def quoted(path: str) -> str:
        return '"{}"'.format("".join(f"\\{byte:03o}" for byte in os.fsencode(path)))

    yield f"commit refs/heads/{BRANCH}\ncommitter dlcg <> now\n".encode()
    yield data(f"Record the official results as of {tip}\n".encode())
    for number, parent in enumerate(branch.tips):
        yield f"{'merge' if number else 'from'} {parent}\n".encode()
    if len(branch.tips) != 1:
        for path, file in branch.files.items():
            yield f"M {file.mode} {file.object_id} {quoted(path)}\n".encode()
    for path, content in changed.items():
        yield f"M 100644 inline {quoted(path)}\n".encode() + data(content)
