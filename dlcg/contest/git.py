"""Asking git. Names go as literal arguments and come back NUL-separated, so any name is safe."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from dlcg.contest import limits
from dlcg.contest.entry import Entry, decode_entry, linked_entry, unreadable_entry
from dlcg.contest.ledger import name_as_text
from dlcg.errors import BadInput

_LINK, _SUBMODULE, _ABSENT = "120000", "160000", "000000"


class File(NamedTuple):
    """A file as a commit has it. A rename is a deletion and an addition."""

    name: str
    mode: str
    object_id: str

    @property
    def deleted(self) -> bool:
        return self.mode == _ABSENT

    @property
    def key(self) -> str:
        """A link and a file can hold the same bytes."""
        return self.mode + self.object_id if self.mode in (_LINK, _SUBMODULE) else self.object_id


@dataclass(frozen=True)
class Git:
    """Runs in a contest's root, which may lie below the top of its repository."""

    folder: Path

    def __call__(self, *arguments: str | os.PathLike[str], given: bytes = b"") -> bytes:
        try:
            done = subprocess.run(
                ["git", "-C", self.folder, "--literal-pathspecs", *arguments],
                input=given,
                capture_output=True,
                check=False,
            )
        except FileNotFoundError as error:
            raise BadInput("This command needs git. Install it.") from error
        if done.returncode:
            raise BadInput(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout

    @property
    def is_repository(self) -> bool:
        return any((each / ".git").exists() for each in (self.folder, *self.folder.parents))

    @property
    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    def line(self, *arguments: str | os.PathLike[str]) -> str:
        return os.fsdecode(self(*arguments)).removesuffix("\n")

    def commit_id(self, revision: str) -> str:
        try:
            return self.line("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except BadInput as error:
            message = f"There is no commit {revision} here. Fetch it first. ({error})"
            raise BadInput(message) from error

    def existing(self, *references: str) -> list[str]:
        """The commits of those that exist, in the order given."""
        asked = "".join(f"{each}\n" for each in references).encode()
        lines = self("cat-file", "--batch-check", given=asked).decode().splitlines()
        return [line.split()[0] for line in lines if line.split()[1] == "commit"]

    def files(self, commit: str, folder: str = ".", from_top: bool = False) -> list[File]:
        whole = ["--full-tree"] if from_top else []
        found = []
        for line in self("ls-tree", "-r", "-z", *whole, commit, "--", folder).split(b"\0")[:-1]:
            header, _, name = os.fsdecode(line).partition("\t")
            mode, _, object_id = header.split()
            found.append(File(name_as_text(name), mode, object_id))
        return found

    def changes(self, base: str, head: str) -> list[File]:
        """What `head` has done since it left `base`, with names from the contest's root."""
        fork, top = self.line("merge-base", base, head), self.line("rev-parse", "--show-toplevel")
        raw = Git(Path(top))("diff-tree", "-r", "-z", "--no-renames", fork, head)
        return [
            file._replace(name=Path(os.path.relpath(Path(top, file.name), self.folder)).as_posix())
            for file in parse_changes(raw)
            if isinstance(file, File)
        ]

    def contents(self, files: Iterable[File]) -> dict[str, bytes]:
        """By object id."""
        asked = "".join(f"{each}\n" for each in {file.object_id for file in files})
        stream = self("cat-file", "--batch", "--buffer", given=asked.encode()) if asked else b""
        found, start = {}, 0
        while (end := stream.find(b"\n", start)) >= 0:
            object_id, _, size = stream[start:end].decode().split()
            found[object_id], start = stream[end + 1 : end + 1 + int(size)], end + int(size) + 2
        return found

    def entries(self, files: Iterable[File]) -> dict[str, Entry]:
        """By `File.key`, with no path. Nothing is checked out, and nothing too large is read."""
        nowhere, found, plain = Path(), {}, {}
        for file in files:
            if file.mode == _LINK:
                found[file.key] = linked_entry(nowhere)
            elif file.mode == _SUBMODULE:
                found[file.key] = unreadable_entry(nowhere, "This is a submodule, not a file.")
            else:
                plain[file.object_id] = file
        asked = "".join(f"{each}\n" for each in plain).encode()
        sizes = self("cat-file", "--batch-check=%(objectsize)", "--buffer", given=asked).split()
        pairs = zip(plain.values(), sizes, strict=True)
        contents = self.contents(file for file, size in pairs if int(size) <= limits.SOURCE_BYTES)
        too_large = b" " * (limits.SOURCE_BYTES + 1)
        found |= {key: decode_entry(nowhere, contents.get(key, too_large)) for key in plain}
        return {key: replace(entry, is_file=False) for key, entry in found.items()}


def parse_changes(raw: bytes) -> Iterator[File | str]:
    """The files in git's raw format, and any headings of a log between them."""
    fields = iter(os.fsdecode(raw).split("\0")[:-1])
    for field in fields:
        if field.lstrip("\n").startswith(":"):
            _, mode, _, object_id, _ = field.split()
            yield File(name_as_text(next(fields)), mode, object_id)
        else:
            yield field
