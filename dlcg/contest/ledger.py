"""The results folder: one JSON file for each course and entry."""

import codecs
import hashlib
import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from dlcg.contest.entry import SUBMISSIONS
from dlcg.contest.result import FORMAT, Result
from dlcg.errors import DlcgError, JudgeFault
from dlcg.files import home, locked, write_whole

_NOT_UTF_8 = re.compile("[\udc80-\udcff]")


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
        names = (
            sorted(path.name for path in os.scandir(self.folder)) if self.folder.is_dir() else []
        )
        return self.read(name for name in names if name.endswith(".json"))

    def read(
        self, names: Iterable[str], reader: Callable[[str], Result] | None = None
    ) -> tuple[list[Result], list[str]]:
        """The same for these files of the folder, from the disk unless a `reader` is given."""
        found: dict[str, tuple[str, Result]] = {}
        problems = []
        for name in names:
            try:
                result = reader(name) if reader else read_result(f"{self.folder}{os.sep}{name}")
            except DlcgError as error:
                problems.append(str(error))
                continue
            if result.entry in found:
                # A copy must neither rank twice nor hide the file that judging keeps current.
                copy = name
                if name == self.result_file(result.entry).name:
                    copy, found[result.entry] = found[result.entry][0], (name, result)
                where = self.folder / copy
                problems.append(f"{where} is a second result for {result.entry}. Delete it.")
            found.setdefault(result.entry, (name, result))
        return [result for _, result in found.values()], problems

    def stored(self, name: str) -> Result | None:
        with suppress(DlcgError):
            return read_result(self.result_file(name))
        return None

    def record(self, result: Result, is_entered: Callable[[Result], bool] = bool) -> bool:
        """Store the result, unless it is a failure and would replace something worth more.

        Those of the entry's other texts stay with it, if they were entered.
        """
        path = self.result_file(result.entry)
        # The results folder is committed and the home folder may be read-only, so it is in neither.
        with locked(Path(tempfile.gettempdir(), f"dlcg-{_digest(str(home()))}.lock")):
            try:
                whole = added(result, read_result(path) if path.exists() else None, is_entered)
            except DamagedResult:
                whole = result if result.ok else None
            if whole:
                write_whole(path, encode_result(whole))
        return whole is not None


def added(
    result: Result, stored: Result | None, is_entered: Callable[[Result], bool] = bool
) -> Result | None:
    """What a result's file becomes, or None if it should stay as it is."""
    others = {each.source_digest: each for each in stored.every_version} if stored else {}
    if same_text := others.pop(result.source_digest, None):
        if same_text.ok and not result.ok and _same_test(same_text, result):
            return None
        result = replace(result, time=same_text.time)
    return replace(result, earlier=tuple(filter(is_entered, others.values())))


def encode_result(result: Result) -> bytes:
    whole = replace(result, format=FORMAT)
    return msgspec.json.format(msgspec.json.encode(whole), indent=1) + b"\n"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]


def _same_test(one: Result, other: Result) -> bool:
    """Whether one judge tried one text under one set of rules, so only the machine can differ."""
    fields = ("source_digest", "rules_digest", "versions", "sandbox")
    return all(getattr(one, field) == getattr(other, field) for field in fields)


def read_result(path: Path | str) -> Result:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  (a Path costs as much as a read)
            return decode_result(file.read(), path)
    except OSError as error:
        raise JudgeFault(f"Cannot read {path}: {error.strerror}. Make it readable.") from error


def decode_result(content: bytes, path: Path | str) -> Result:
    try:
        text = content.removeprefix(codecs.BOM_UTF8)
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
    return name_as_text(path.as_posix())


def name_as_text(name: str) -> str:
    """A path that JSON can hold: bytes that are not UTF-8 are spelt %E9."""
    return _NOT_UTF_8.sub(lambda byte: quote(byte[0], errors="surrogateescape"), name)
