"""What a branch changes, read from git's objects so that none of it is ever checked out."""

import io
import os
import tarfile
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dlcg.contest import limits
from dlcg.contest.entry import (
    SUBMISSIONS,
    Entry,
    decode_entry,
    is_entry_for,
    linked_entry,
    unreadable_entry,
)
from dlcg.hosting.git import git, git_line

_LINK, _SUBMODULE, _ABSENT = "120000", "160000", "000000"


@dataclass(frozen=True)
class Change:
    """One file. A rename is a deletion and an addition."""

    path: Path
    mode: str
    object_id: str

    @property
    def deleted(self) -> bool:
        return self.mode == _ABSENT

    @property
    def in_submissions(self) -> bool:
        return self.path.parts[0] == SUBMISSIONS

    def is_entry(self, course: str, courses: Collection[str]) -> bool:
        return self.in_submissions and is_entry_for(self.path, course, courses)

    def entry(self, repository: Path) -> Entry:
        if self.mode == _LINK:
            return linked_entry(self.path)
        if self.mode == _SUBMODULE:
            return unreadable_entry(self.path, "This is a submodule. Submit a file.")
        if int(git("-C", repository, "cat-file", "-s", self.object_id)) > limits.SOURCE_BYTES:
            # Refused for its size, without reading it.
            return decode_entry(self.path, b" " * (limits.SOURCE_BYTES + 1))
        return decode_entry(self.path, git("-C", repository, "cat-file", "blob", self.object_id))


def repository_root() -> Path:
    return Path(git_line("rev-parse", "--show-toplevel"))


def changes_between(base: str, head: str) -> list[Change]:
    """What `head` has done since it left `base`."""
    fork = git_line("merge-base", base, head)
    raw = git("-C", repository_root(), "diff-tree", "-r", "-z", "--no-renames", fork, head)
    fields = [os.fsdecode(field) for field in raw.split(b"\0")]
    changes = []
    for header, name in zip(fields[0::2], fields[1::2], strict=False):
        _, mode, _, object_id, _ = header.split()
        changes.append(Change(Path(name), mode, object_id))
    return changes


@contextmanager
def working_in(commit: str) -> Iterator[None]:
    """Work in a copy of a commit's regular files."""
    archive = io.BytesIO(git("-C", repository_root(), "archive", commit))
    with TemporaryDirectory() as folder, tarfile.open(fileobj=archive) as files:
        files.extractall(folder, [file for file in files if file.isfile()], filter="data")
        Path(folder, SUBMISSIONS).mkdir(exist_ok=True)
        with chdir(folder):
            yield
