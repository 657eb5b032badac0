"""Finding the training, test and validation sets in a path, without reading an image."""

import hashlib
import marshal
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

lazy from PIL import Image

from dlcg.contest import limits
from dlcg.errors import BadInput

_ROLES = {
    "train": ("train", "training"),
    "test": ("test", "testing"),
    "val": ("val", "valid", "validation"),
}
# What an .npz file may call a set's images and labels. Keras has the first, and MedMNIST the last.
_SPLIT_PAIRS = (("x_{}", "y_{}"), ("{}_x", "{}_y"), ("{}_images", "{}_labels"))
_TABLES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Part:
    """One set of labelled images."""

    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def stamp(self) -> object:
        """Changes whenever a file does."""
        with reading(self.path):
            return _stamp(self.path.stat())


class Table(Part):
    """A CSV file."""


@dataclass(frozen=True)
class Archive(Part):
    """Two arrays of an .npz file."""

    images: str
    labels: str

    def __str__(self) -> str:
        return f"{self.path} (`{self.images}`)"


class Folder(Part):
    """A folder with a folder of images for each class."""

    @property
    def stamp(self) -> object:
        return self._listing[1]

    @property
    def files(self) -> dict[str, list[str]]:
        """By class, in the order of the classes' numbers."""
        by_class: dict[str, list[str]] = {}
        for name, folder, files in sorted(self._listing[0]):
            by_class.setdefault(name, []).extend(folder + os.sep + file for file in sorted(files))
        return by_class

    @cached_property
    def _listing(self) -> tuple[list[tuple[str, str, list[str]]], str]:
        found, stamps, count = [], hashlib.sha256(), 0
        with reading(self.path):
            waiting = [(each.name, str(each)) for each in _folders_in(self.path)]
            while waiting:
                name, folder = waiting.pop()
                inner, files, states = _look_into(folder)
                waiting += [(name, each) for each in inner]
                if files:
                    found.append((unicodedata.normalize("NFC", name), folder, files))
                    stamps.update(marshal.dumps((folder, files, states), 2))
                    require_room(self, count := count + len(files))
        return found, stamps.hexdigest()


def find_parts(path: Path) -> dict[str, Part]:
    """By role: `train`, `test` or `val`. Data with no split is one part, whose role is empty."""
    with reading(path):
        if path.is_dir():
            return _folders(path)
        return {"": Table(path)} if path.suffix.lower() in _TABLES else _archives(path)


def require_room(part: Part, images: int, size: int = 0) -> None:
    if images > limits.DATA_IMAGES:
        raise BadInput(f"{part} has over {limits.DATA_IMAGES:,} images, the limit for one set.")
    if size > limits.DATA_BYTES:
        raise BadInput(
            f"{part} comes to over {limits.DATA_BYTES // 2**30} GiB, the limit for one set. "
            "Use fewer images, or smaller ones; `data.size` shrinks those in folders."
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise BadInput(f"Cannot read {error.filename or path}: {cause}.") from error


@contextmanager
def opened_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            yield archive
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInput(
            f"{path} is not a readable .npz file: {error}. Data is a folder, an .npz or a .csv."
        ) from error


def _folders(path: Path) -> dict[str, Part]:
    inside = {each.name.lower(): each for each in _folders_in(path)}
    parts: dict[str, Part] = {
        role: Folder(inside[word])
        for role, words in _ROLES.items()
        for word in words
        if word in inside
    }
    # On its own among other folders, `train` is a class of vehicles.
    is_split = "train" in parts and (len(parts) > 1 or len(inside) == 1)
    return parts if is_split else {"": Folder(path)}


def _archives(path: Path) -> dict[str, Part]:
    with opened_archive(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    known = {name.lower(): name for name in names}
    split = [
        (role, images.format(word), labels.format(word))
        for role, words in _ROLES.items()
        for word in words
        for images, labels in _SPLIT_PAIRS
    ]
    for pairs in ([("", "images", "labels")], split, [("", "x", "y")]):
        if found := [pair for pair in pairs if pair[1] in known]:
            if lacking := [labels for _, _, labels in found if labels not in known]:
                raise BadInput(f"{path} lacks `{lacking[0]}`. It holds {names}.")
            return {role: Archive(path, known[x], known[y]) for role, x, y in found}
    raise BadInput(
        f"{path} holds {names}. Call its arrays `images` and `labels`, or `x_train`, `y_train`, "
        "`x_test` and `y_test`."
    )


def _folders_in(path: Path) -> list[Path]:
    inside = (each for each in sorted(path.iterdir()) if each.is_dir())
    return [each for each in inside if not re.match(r"\.|__MACOSX$", each.name)]


def _look_into(folder: str) -> tuple[list[str], list[str], list[tuple[int, int, int]]]:
    """Its folders, the names of its images, and their stamps."""
    inner, files, states, suffixes = [], [], [], _image_suffixes()
    with os.scandir(folder) as entries:
        for entry in entries:
            if (name := entry.name)[0] == ".":
                continue
            if entry.is_dir(follow_symlinks=False):
                inner.append(entry.path)
            elif name[name.rfind(".") :].lower() in suffixes:
                files.append(name)
                states.append(_stamp(entry.stat()))
    return inner, files, states


def _stamp(state: os.stat_result) -> tuple[int, int, int]:
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


@cache
def _image_suffixes() -> set[str]:
    return {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
