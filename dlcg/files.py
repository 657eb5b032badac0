"""Where dlcg keeps its own files, and how it writes them."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path, user_data_path
lazy from filelock import FileLock

from dlcg.errors import JudgeFault

PACKAGE = Path(__file__).parent


def shipped(folder: str) -> Path:
    """A wheel carries the folder inside the package; a checkout has it beside the package."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def home() -> Path:
    """The folder of the data sets and the cache."""
    return Path(os.environ.get("DLCG_HOME") or user_cache_path("dlcg")).expanduser().resolve()


def data_home() -> Path:
    """The folder of what cannot be made again, and so must outlive the clearing of a cache."""
    return home() if os.environ.get("DLCG_HOME") else user_data_path("dlcg").resolve()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise JudgeFault(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space or make the folder writable, then run the command again."
        ) from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Take turns with other dlcg processes. The system frees the lock of one that is killed."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path).acquire()
    with lock:
        yield


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on the disk."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    with writing_to(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
