"""A data set on disk: four arrays that trainers map into memory, and their checksums."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dlcg.contest.shape import Dataset, DataShape
from dlcg.files import locked, replacing, write_whole

Array = NDArray[Any]
_MANIFEST = "checksums.json"


class Arrays(NamedTuple):
    """Images are uint8 as [count, channels, height, width]; labels are int64."""

    train_images: Array
    train_labels: Array
    test_images: Array
    test_labels: Array

    @property
    def shape(self) -> DataShape:
        count, channels, height, width = self.train_images.shape
        classes = int(self.train_labels.max()) + 1
        return DataShape((channels, height, width), classes, count, len(self.test_labels))

    @property
    def digest(self) -> str:
        """Of the pixels and labels, whichever form they came in."""
        return _combine(list(map(_checksum, self)))


class Content(NamedTuple):
    arrays: Arrays
    class_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """How an organiser's files were read."""


class _Manifest(msgspec.Struct):
    shape: DataShape
    checksums: list[str]
    class_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Damaged(Exception):
    pass


def open_stored(folder: Path) -> Dataset | None:
    """None if nothing whole was ever stored there. Each process checks every byte."""
    try:
        checksum, _, content = (folder / _MANIFEST).read_bytes().partition(b"\n")
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise Damaged(f"{folder / _MANIFEST} cannot be read: {error.strerror}.") from error
    if checksum != hashlib.sha256(content).hexdigest().encode():
        raise Damaged(f"{folder / _MANIFEST} is damaged.")
    manifest = msgspec.json.decode(content, type=_Manifest)
    with ThreadPoolExecutor() as pool:
        list(pool.map(_verify, _files(folder), manifest.checksums))
    return _dataset(folder, manifest)


def open_or_make(folder: Path, make: Callable[[], Content], repair: bool = True) -> Dataset:
    def stored() -> Dataset | None:
        try:
            return open_stored(folder)
        except Damaged:
            if repair:
                return None
            raise

    # Unlocked first, so that data in a read-only folder can be used.
    if dataset := stored():
        return dataset
    with locked(folder / "lock"):
        return stored() or _write(folder, make())


def replace(folder: Path, arrays: Arrays) -> Dataset:
    with locked(folder / "lock"):
        return _write(folder, Content(arrays))


def arrays_of(dataset: Dataset) -> Arrays:
    return Arrays(*(np.load(getattr(dataset, name), mmap_mode="r") for name in Arrays._fields))


def _write(folder: Path, made: Content) -> Dataset:
    # Left by a writer that was killed. The lock says that none is at work now.
    for partial in folder.glob(".*.partial"):
        partial.unlink()
    for path, array in zip(_files(folder), made.arrays, strict=True):
        with replacing(path) as file:
            np.save(file, np.ascontiguousarray(array))
    checksums = list(map(_checksum, made.arrays))
    manifest = _Manifest(made.arrays.shape, checksums, *map(_encodable, made[1:]))
    content = msgspec.json.encode(manifest)
    # Last, since it is what makes the folder a data set.
    write_whole(folder / _MANIFEST, hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
    return _dataset(folder, manifest)


def _encodable(texts: tuple[str, ...]) -> tuple[str, ...]:
    """A file's name may be in no encoding."""
    return tuple(text.encode(errors="backslashreplace").decode() for text in texts)


def _dataset(folder: Path, manifest: _Manifest) -> Dataset:
    files = dict(zip(Arrays._fields, _files(folder), strict=True))
    return Dataset(
        manifest.shape,
        _combine(manifest.checksums),
        class_names=manifest.class_names,
        notes=manifest.notes,
        **files,
    )


def _files(folder: Path) -> list[Path]:
    return [folder / f"{name}.npy" for name in Arrays._fields]


def _verify(path: Path, checksum: str) -> None:
    try:
        state = path.stat()
        whole = _checksum_of(path, state.st_ino, state.st_mtime_ns, state.st_ctime_ns) == checksum
    except Exception:  # NumPy raises many kinds of error for a damaged header
        whole = False
    if not whole:
        raise Damaged(f"{path} is damaged or missing.")


@cache
def _checksum_of(path: Path, *state: int) -> str:
    """A process that judges many times reads a file again only when it has changed."""
    return _checksum(np.load(path, mmap_mode="r"))


def _checksum(array: Array) -> str:
    digest = hashlib.sha256(f"{array.dtype.str}{array.shape}".encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _combine(checksums: list[str]) -> str:
    return hashlib.sha256("".join(checksums).encode()).hexdigest()
