"""Finished runs, kept by what decided them, so that a respelling or a restart trains nothing."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from dlcg.errors import JudgeFault
from dlcg.files import home, write_whole
from dlcg.judging.runs import Begun, Finished

MAX_BYTES = 64 * 2**20
_DISK_BLOCK = 4096
_PUTS_BETWEEN_TRIMS = 100
_DECODER: msgspec.json.Decoder[Finished | Begun] = msgspec.json.Decoder(Finished | Begun)


class Cache:
    def __init__(self, fresh: bool = False) -> None:
        """A fresh cache answers only with what was put into it by this command."""
        self._folder = home() / "runs"
        self._fresh = fresh
        self._own: dict[str, Finished | Begun] = {}
        self._locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._guard = threading.Lock()

    @contextmanager
    def holding(self, key: str) -> Iterator[None]:
        with self._guard:
            lock = self._locks.setdefault(key, threading.Semaphore())
        with lock:
            yield

    def get(self, key: str) -> Finished | Begun | None:
        if self._fresh or key in self._own:
            return self._own.get(key)
        content = read_checked(path := self._folder / key)
        with suppress(OSError):
            os.utime(path)
        with suppress(msgspec.DecodeError):
            return _DECODER.decode(content or b"")
        return None

    def put(self, key: str, known: Finished | Begun) -> None:
        with self._guard:
            due = len(self._own) % _PUTS_BETWEEN_TRIMS == 0
            self._own[key] = known
        write_checked(self._folder / key, msgspec.json.encode(known))
        if due:
            with suppress(OSError):
                self._trim()

    def _trim(self) -> None:
        """Keep the most recently used runs."""
        total = 0
        for file in sorted(os.scandir(self._folder), key=lambda file: -file.stat().st_mtime):
            total += max(_DISK_BLOCK, file.stat().st_size)
            if total > MAX_BYTES:
                (self._folder / file.name).unlink()


def read_checked(path: Path) -> bytes | None:
    """None if the file is missing, damaged or was written under another name."""
    with suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _checksum(path, content):
            return content
    return None


def write_checked(path: Path, content: bytes) -> None:
    # A cache that cannot be written must not cost the verdict.
    with suppress(JudgeFault):
        write_whole(path, _checksum(path, content) + b"\n" + content)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).hexdigest().encode()
