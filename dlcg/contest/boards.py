"""Making a board: which text of each entry counts at a given time, and which result is its."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from dlcg.contest.contest import Contest
from dlcg.contest.course import Course
from dlcg.contest.entry import (
    SUBMISSIONS,
    Entry,
    author_key,
    folder_of,
    is_entry_for,
    is_python,
    read_entry,
)
from dlcg.contest.git import Git
from dlcg.contest.ledger import name_as_text
from dlcg.contest.official import OfficialBranch
from dlcg.contest.result import Result
from dlcg.contest.standings import Board
from dlcg.contest.terms import under
from dlcg.contest.texts import Texts, Versions, over_the_cap
from dlcg.contest.timeline import Timeline, main_commit, read_timeline
from dlcg.contest.times import in_words


@dataclass
class Boards:
    """What a contest's boards have in common, read once."""

    contest: Contest
    commit: str | None = None
    """The one to take for the tip of the main branch."""
    problems: list[str] = field(default_factory=list)

    @cached_property
    def branch(self) -> OfficialBranch:
        git = Git(self.contest.root)
        return OfficialBranch.of(git) if git.is_repository else OfficialBranch(git)

    @cached_property
    def tip(self) -> str | None:
        git = self.branch.git
        return self.commit or (main_commit(git) if git.is_repository else None)

    @cached_property
    def timeline(self) -> Timeline:
        git, commit = self.branch.git, self.tip
        if commit and git.is_shallow:
            self.problems.append(
                "This clone lacks the history that gives entries their times. "
                "Run `git fetch --unshallow`."
            )
        elif commit:
            return read_timeline(git, commit, self.branch.arrivals())
        return Timeline()

    @cached_property
    def committed(self) -> dict[str, Entry]:
        """Every course's entries on the main branch."""
        git = self.branch.git
        files = git.files(self.tip, SUBMISSIONS) if self.tip else []
        files = [file for file in files if is_python(file.name)]
        entries = git.entries(files)
        return {file.name: entries[file.key] for file in files}

    def load(
        self, course: Course, data_digest: str | None = None, as_of: datetime | None = None
    ) -> Board:
        """The official results if there are any, and beside them what was judged only here."""
        ledger, own = self.contest.ledger(course), list[Result]()
        if self.branch.exists:
            results, problems = self.branch.results(ledger)
            own, more = ledger.read(self._uncommitted(ledger.folder))
            problems += more
        else:
            results, problems = ledger.read_all()
        known = {(each.entry, each.source_digest) for r in results for each in r.every_version}
        own = [each for r in own for each in r.every_version]
        own = [each for each in own if (each.entry, each.source_digest) not in known]
        texts = self._texts_on_disk(course, [*results, *own])
        board = self._make(course, [*own, *results], texts, data_digest, as_of)
        board.unofficial = {(each.entry, each.source_digest) for each in own}
        board.problems = [*problems, *self.problems]
        return board

    def official(
        self, course: Course, data_digest: str | None = None, as_of: datetime | None = None
    ) -> Board:
        """Nothing but the official results, for the entries of the main branch."""
        found = self.branch.results(self.contest.ledger(course)) if self.branch.exists else ([], [])
        return self.of_committed(course, *found, data_digest, as_of)

    def of_committed(
        self,
        course: Course,
        results: Iterable[Result],
        problems: list[str],
        data_digest: str | None = None,
        as_of: datetime | None = None,
    ) -> Board:
        plays = self.plays(course)
        texts = {name: entry.digest for name, entry in self.committed.items() if plays(name)}
        board = self._make(course, results, texts, data_digest, as_of)
        board.problems = [*problems, *self.problems]
        return board

    def _make(
        self,
        course: Course,
        results: Iterable[Result],
        texts: Texts,
        data_digest: str | None = None,
        as_of: datetime | None = None,
    ) -> Board:
        """`texts` are the entries as they are now."""
        board = Board(course, timeline=self.timeline, as_of=as_of)
        versions = Versions(results, self.timeline, texts, self.plays(course))
        shown = versions.at(as_of)
        counted = versions.at(course.rules.deadline) if board.is_final else shown
        excess = board.excess = over_the_cap(
            shown | counted, versions.time_of, course.rules.max_entries
        )

        def add(name: str, digest: str, why_not: str | None) -> None:
            result = versions.by_entry[name].get(digest)
            held = under(course, result, data_digest) if result else "the entry has changed"
            if result := result or versions.latest(name):
                if isinstance(held, str):
                    board.stale.append((result, held))
                elif why_not:
                    board.left_out.append((held, why_not))
                else:
                    board.current.append(held)
            elif name not in excess:
                board.waiting.append(name)

        cap = f"over the limit of {course.rules.max_entries:,} entries an author"
        for name, digest in counted.items():
            add(name, digest, cap if name in excess else None)
        for name, digest in shown.items():
            if counted.get(name) != digest:
                time = versions.time_of(name, digest)
                add(name, digest, f"late: {in_words(time)}" if time else "late")
        # Official results outlive their entries, for the boards of earlier times.
        if as_of is None and not self.branch.exists:
            gone = (name for name in versions.by_entry if name not in shown and name not in counted)
            latest = filter(None, map(versions.latest, gone))
            board.stale += [(result, "the entry is gone") for result in latest]
        folders = [] if as_of else self._folders()
        board.authors = _spellings([*(folder_of(name) for name in (*counted, *shown)), *folders])
        board.copies = versions.copies()
        return board

    def plays(self, course: Course) -> Callable[[str], bool]:
        return lambda name: is_entry_for(name, course.name, self.contest.courses)

    def _uncommitted(self, folder: Path) -> list[str]:
        """A committed result could have come with any pull request."""
        if not folder.is_dir():
            return []
        names = {each.name for each in os.scandir(folder) if each.name.endswith(".json")}
        if folder.resolve().is_relative_to(self.contest.root):
            git = Git(folder)
            tracked, changed = (
                set(os.fsdecode(git("ls-files", "-z", which)).split("\0"))
                for which in ("--cached", "--modified")
            )
            names -= tracked - changed
        # A link could pass off a committed folder as the player's own.
        elif self.contest.results.is_symlink() or folder.is_symlink():
            return []
        return sorted(names)

    def _texts_on_disk(self, course: Course, results: Collection[Result]) -> Texts:
        root, plays = self.contest.root, self.plays(course)
        texts = {}
        for folder, _, files in os.walk(root / SUBMISSIONS):
            place = Path(folder)
            prefix = place.relative_to(root).as_posix()
            for file in sorted(files):
                if plays(name := name_as_text(f"{prefix}/{file}")):
                    texts[name] = read_entry(place / file).digest
        ledger = self.contest.ledger(course)
        for name in {result.entry for result in results} - texts.keys():
            if path := ledger.entry_file(name):
                texts[name] = read_entry(path).digest
        return dict(sorted(texts.items()))

    def _folders(self) -> list[str]:
        submissions = self.contest.root / SUBMISSIONS
        inside = os.scandir(submissions) if submissions.is_dir() else ()
        names = (each.name for each in inside if each.is_dir(follow_symlinks=False))
        return sorted(name_as_text(name) for name in names if not name.startswith((".", "__")))


def _spellings(names: Iterable[str | None]) -> dict[str, str]:
    return {author_key(name): name for name in reversed(list(filter(None, names)))}
