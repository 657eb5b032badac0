"""Entry files: finding them, and the one text that is both counted and run."""

import codecs
import hashlib
import importlib.util
import io
import re
import tokenize
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from dlcg.contest import limits
from dlcg.contest.rules import Unit
from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.errors import BadInput, NotJudged

SUBMISSIONS = "submissions"
HOUSE = "house"


@dataclass(frozen=True)
class Entry:
    path: Path
    source: str
    problem: Refusal | NotJudged | None = None
    """Why the file gave no source."""
    content: bytes = b""
    """The source in the file's own encoding, less what is free."""
    is_file: bool = True
    """Otherwise `path` is only a label, and no result can be recorded under it."""

    def length(self, unit: Unit) -> int:
        return len(self.source if unit == "chars" else self.content)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()


def entry_from_text(path: Path, text: str) -> Entry:
    """The entry that a file would be, if an editor saved this text as its coding line asks."""
    try:
        entry = decode_entry(path, text.removeprefix("\ufeff").encode(coding_of(text)))
    except (SyntaxError, ValueError, LookupError) as error:
        entry = unreadable_entry(path, f"Python cannot save this text as a file ({error}).")
    return replace(entry, is_file=False)


def coding_of(text: str) -> str:
    return tokenize.detect_encoding(io.BytesIO(_plain(text.encode())).readline)[0]


def read_entry(path: Path) -> Entry:
    # A stranger's link could copy any file of the organiser's into a published result.
    if path.is_symlink():
        return linked_entry(path)
    if not path.is_file():
        return unreadable_entry(path, "This is not a regular file.")
    try:
        with path.open("rb") as file:
            return decode_entry(path, file.read(limits.SOURCE_BYTES + 1))
    except OSError as error:
        return Entry(path, "", NotJudged(f"The file cannot be read: {error.strerror}."))


def decode_entry(path: Path, content: bytes) -> Entry:
    if path.suffix.lower() == ".ipynb" or re.match(rb'\s*\{\s*"(cells|nbformat\w*)"', content):
        return unreadable_entry(path, "This is a notebook. Put the code in a plain .py file.")
    if len(content) > limits.SOURCE_BYTES:
        message = f"The file is over the limit of {limits.SOURCE_BYTES:,} bytes. Shorten it."
        return Entry(path, "", Refusal(Verdict.TOO_LARGE, message))
    if b"\0" in content:
        return unreadable_entry(path, "The file is UTF-16 or binary. Save it as UTF-8.")
    try:
        source = importlib.util.decode_source(content := _plain(content))
        source.encode()
    except (SyntaxError, ValueError, LookupError) as error:
        return unreadable_entry(path, f"Python cannot decode the file ({error}). Save it as UTF-8.")
    return Entry(path, source.rstrip("\n"), content=content.removeprefix(codecs.BOM_UTF8))


def _plain(content: bytes) -> bytes:
    """Line ends go before decoding, as Python looks for a coding line only between line feeds."""
    return re.sub(rb"\r\n?", b"\n", content).rstrip(b"\n")


def unreadable_entry(path: Path, message: str) -> Entry:
    return Entry(path, "", Refusal(Verdict.UNREADABLE, message))


def linked_entry(path: Path) -> Entry:
    return unreadable_entry(path, "This is a symbolic link. Submit the file itself.")


def is_entry_for(path: Path, course: str, courses: Collection[str]) -> bool:
    """Whether a file inside a folder plays `course`: `net.sprint.py` plays only `sprint`."""
    hidden = any(part.startswith(".") for part in path.parts)
    named = Path(path.stem).suffix.removeprefix(".")
    return path.suffix.lower() == ".py" and not hidden and (named == course or named not in courses)


def find_entries(paths: Iterable[Path], course: str, courses: Collection[str]) -> list[Path]:
    """The files named, and the entries inside the folders named, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            files = [
                file
                for file in sorted(path.rglob("*"))
                if is_entry_for(file.relative_to(path), course, courses) and not file.is_dir()
            ]
        elif path.exists() or path.is_symlink():
            files = [path]
        else:
            raise BadInput(f"No such file or folder: {path}")
        for file in files:
            found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def author_of(name: str) -> str:
    """`submissions/ada/net.py` is ada's; an entry in no author's folder is the house's."""
    folders = PurePosixPath(name).parts[:-1]
    inside = folders[folders.index(SUBMISSIONS) + 1 :] if SUBMISSIONS in folders else ()
    return inside[0] if inside else HOUSE
