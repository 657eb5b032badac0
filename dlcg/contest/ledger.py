"""The results folder: one JSON file for each course and entry."""

import hashlib
import os
import re
import tempfile
import unicodedata
from contextlib import suppress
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
    """One course's results. Entries are named from `root`, so that results hold in every clone."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.folder = folder
        # Results kept away from their entries may have been named from a folder above them.
        self._bases = list(dict.fromkeys([root, *folder.parents[1:]]))

    def name_of(self, entry_file: Path) -> str:
        """The name that the entry has a result under, since a second name would rank it twice."""
        path = entry_file.parent.resolve() / entry_file.name
        root = self._bases[0]
        usual = path_as_text(path.relative_to(root) if path.is_relative_to(root) else path)
        relative = (path.relative_to(base) for base in self._bases if path.is_relative_to(base))
        for name in map(path_as_text, (*relative, path)):
            if self.result_file(name).exists() and (name == usual or self.entry_file(name) == path):
                return name
        return usual

    def entry_file(self, name: str) -> Path | None:
        for base in self._bases:
            for spelling in (name, unquote(name, errors="surrogateescape")):
                if os.path.lexists(path := base / spelling):
                    return path
        return None

    def result_file(self, name: str) -> Path:
        name = unicodedata.normalize("NFC", name)
        slug = re.sub(
            r"[^a-z0-9]+", "-", name.lower().removeprefix(SUBMISSIONS).removesuffix(".py")
        )
        # The digest keeps apart names that differ only in case, accents or folder.
        return self.folder / f"{slug[-60:]}-{_digest(name)}.json".lstrip("-")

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

    def stored(self, name: str) -> Result | None:
        with suppress(DlcgError):
            return read_result(self.result_file(name))
        return None

    def record(self, result: Result) -> bool:
        """Store the result, unless it is a failure and would replace something worth more."""
        path = self.result_file(result.entry)
        # The results folder is committed and the home folder may be read-only, so it is in neither.
        with locked(Path(tempfile.gettempdir(), f"dlcg-{_digest(str(home()))}.lock")):
            try:
                earlier = read_result(path) if path.exists() else None
            except DamagedResult:
                worth_keeping = True
            else:
                worth_keeping = bool(earlier and earlier.ok and _same_test(earlier, result))
            if worth_keeping and not result.ok:
                return False
            write_whole(path, msgspec.json.format(msgspec.json.encode(result), indent=1) + b"\n")
        return True


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]


def _same_test(one: Result, other: Result) -> bool:
    """Whether one judge tried one text under one set of rules, so only the machine can differ."""
    fields = ("source_digest", "rules_digest", "versions", "sandbox")
    return all(getattr(one, field) == getattr(other, field) for field in fields)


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
