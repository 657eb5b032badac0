"""Entry files: finding them, and the one text that is both counted and run."""

import codecs
import hashlib
import importlib.util
import io
import re
import tokenize
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dlcg.contest import limits
from dlcg.contest.rules import Unit
from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.errors import BadInput, NotJudged

SUBMISSIONS = "submissions"
HOUSE = "house"
EXAMPLE_NAME = f"{SUBMISSIONS}/example.py"
EXAMPLE = "from torch.nn import*\nm=lambda:Sequential(Flatten(),LazyLinear(100))"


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

    @cached_property
    def digest(self) -> str:
        return digest_of(self.source)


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


def is_python(name: str) -> bool:
    return name[-3:].lower() == ".py"


def is_entry_for(name: str, course: str, courses: Collection[str]) -> bool:
    """Whether a file inside a folder plays `course`: `net.sprint.py` plays only `sprint`."""
    if "/." in f"/{name}" or not is_python(name):
        return False
    _, dot, named = name[:-3].rpartition("/")[2].rpartition(".")
    return not dot or named == course or named not in courses


def find_entries(paths: Iterable[Path], course: str, courses: Collection[str]) -> list[Path]:
    """The files named, and the entries inside the folders named, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            files = [
                file
                for file in sorted(path.rglob("*"))
                if is_entry_for(file.relative_to(path).as_posix(), course, courses)
                and not file.is_dir()
            ]
        elif path.exists() or path.is_symlink():
            files = [path]
        else:
            raise BadInput(f"No such file or folder: {path}")
        for file in files:
            found.setdefault(file.parent.resolve() / file.name, file)
    return list(found.values())


def folder_of(name: str) -> str | None:
    """`submissions/ada/net.py` is in ada's folder."""
    _, _, inside = f"/{name}".partition(f"/{SUBMISSIONS}/")
    folder, slash, _ = inside.partition("/")
    return folder if slash else None


def author_of(name: str) -> str:
    """The author as this path spells them. An entry in no author's folder is the house's."""
    return folder_of(name) or HOUSE


def is_own(name: str, author: str) -> bool:
    """Whether a path from the top of the contest lies in this author's folder."""
    folder = folder_of(name) if name.startswith(f"{SUBMISSIONS}/") else None
    return folder is not None and author_key(folder) == author_key(author) != HOUSE


def author_key(author: str) -> str:
    """The same for every spelling of a name."""
    return author.lower() if author.isascii() else unicodedata.normalize("NFC", author.casefold())


def digest_of(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()


def is_example(name: str, source: str) -> bool:
    return (name, source) == (EXAMPLE_NAME, EXAMPLE)
