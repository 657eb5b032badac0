"""The results folder: one JSON file for each course and entry."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec

from dlcg.contest.entry import SUBMISSIONS
from dlcg.contest.result import FORMAT, Result
from dlcg.errors import DlcgError, JudgeFault
from dlcg.files import home, locked, write_whole


class DamagedResult(JudgeFault):
    pass


class _Versioned(msgspec.Struct):
    format: int


class Ledger:
    def __init__(self, folder: Path, course: str) -> None:
        self.folder = folder / course
        # Entries are named from the top of the contest, so that results hold in every clone.
        above = (folder.resolve() / "_").parents[1:] or (folder.resolve(),)
        tops = (top for top in above if (top / SUBMISSIONS).is_dir() or (top / ".git").exists())
        self.root = next(tops, above[0])

    def name_of(self, entry_file: Path) -> str:
        path = entry_file.parent.resolve() / entry_file.name
        if path.is_relative_to(Path.cwd()):
            # Results that were copied out of their contest keep their names, or would rank twice.
            copied = path_as_text(path.relative_to(Path.cwd()))
            if self.result_file(copied).exists() and not (self.root / copied).exists():
                return copied
        return path_as_text(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def entry_file(self, name: str) -> Path | None:
        """Where the entry of that name is now: in the contest, or else in the working folder."""
        for folder in (self.root, ""):
            for spelling in (name, unquote(name, errors="surrogateescape")):
                if os.path.lexists(path := Path(folder, spelling)):
                    return path
        return None

    def result_file(self, name: str) -> Path:
        name = unicodedata.normalize("NFC", name)
        slug = re.sub(
            r"[^a-z0-9]+", "-", name.lower().removeprefix(SUBMISSIONS).removesuffix(".py")
        )
        # The digest keeps apart names that differ only in case, accents or folder.
        digest = hashlib.sha256(name.encode()).hexdigest()[:12]
        return self.folder / f"{slug[-60:]}-{digest}.json".lstrip("-")

    def read_all(self) -> tuple[list[Result], list[str]]:
        """Every result that opens, and a message for each file that does not."""
        found: dict[str, tuple[Path, Result]] = {}
        problems = []
        for path in sorted(self.folder.glob("*.json"), key=str):
            try:
                result = read_result(path)
            except DlcgError as error:
                problems.append(str(error))
                continue
            if result.entry in found:
                # A copy must neither rank twice nor hide the file that judging keeps current.
                copy = path
                if path == self.result_file(result.entry):
                    copy, found[result.entry] = found[result.entry][0], (path, result)
                problems.append(f"{copy} is a second result for {result.entry}. Delete it.")
            found.setdefault(result.entry, (path, result))
        return [result for _, result in found.values()], problems

    def record(self, result: Result) -> bool:
        """Store the result, unless it is a failure and would replace something worth more."""
        path = self.result_file(result.entry)
        # The lock lives outside the results folder, which is committed.
        with locked(home() / "results.lock"):
            try:
                earlier = read_result(path) if path.exists() else None
            except DamagedResult:
                worth_keeping = True
            else:
                same_source = earlier is not None and earlier.source_digest == result.source_digest
                worth_keeping = earlier is not None and earlier.ok and same_source
            if worth_keeping and not result.ok:
                return False
            write_whole(path, msgspec.json.format(msgspec.json.encode(result), indent=1) + b"\n")
        return True


def read_result(path: Path) -> Result:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise JudgeFault(f"Cannot read {path}: {error.strerror}. Make it readable.") from error
    try:
        text = content.decode("utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).format > FORMAT:
            raise JudgeFault(f"{path} was written by a newer dlcg. Upgrade dlcg to read it.")
        return msgspec.json.decode(text, type=Result)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        if re.search(rb"^<{7}", content, re.MULTILINE):
            cause = "has merge markers. Keep one side of the conflict"
        else:
            cause = f"is damaged ({error}). Restore it from git"
        raise DamagedResult(f"{path} {cause}, or judge its entry again.") from error


def path_as_text(path: Path) -> str:
    """A path that JSON can hold: bytes that are not UTF-8 are spelt %E9."""
    return re.sub(
        "[\udc80-\udcff]", lambda byte: quote(byte[0], errors="surrogateescape"), path.as_posix()
    )
