"""Fetching one file, with progress, resume, mirrors and a checksum."""

import hashlib
import os
import urllib.request
import zlib
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from dlcg import __version__
from dlcg.datasets.formats import unzipped
from dlcg.datasets.progress import showing_progress
from dlcg.files import writing_to

_TIMEOUT_SECONDS = 20
_CHUNK_BYTES = 2**16
_MAX_BYTES = 2**30
_RESUMES = 20


@dataclass(frozen=True)
class Download:
    name: str
    urls: tuple[str, ...]
    algorithm: str
    checksum: str
    is_of_unzipped: bool = False
    """For a file that mirrors zip anew."""

    def is_in(self, path: Path) -> bool:
        if self.is_of_unzipped:
            return self.is_of(path.read_bytes())
        with path.open("rb") as file:
            return hashlib.file_digest(file, self.algorithm).hexdigest() == self.checksum

    def is_of(self, content: bytes) -> bool:
        try:
            content = unzipped(content) if self.is_of_unzipped else content
        except OSError, EOFError, zlib.error:
            return False
        digest = hashlib.new(self.algorithm, content, usedforsecurity=False)
        return digest.hexdigest() == self.checksum


class Unreachable(Exception):
    """Says what went wrong at each address."""


def download(wanted: Download, folder: Path) -> None:
    """Put the file into the folder. It takes its name only once its checksum is right."""
    target, partial = folder / wanted.name, folder / f"{wanted.name}.part"
    if target.exists() and wanted.is_in(target):
        return
    with writing_to(partial):
        folder.mkdir(parents=True, exist_ok=True)
        partial.touch()
    mirrors = os.environ.get("DLCG_MIRROR", "").split()
    failures = []
    for url in [f"{mirror.rstrip('/')}/{wanted.name}" for mirror in mirrors] or wanted.urls:
        failure = _fetch(url, wanted, partial)
        if failure is None:
            partial.replace(target)
            return
        failures.append(f"{url}: {failure}")
    raise Unreachable("\n".join(failures))


def _fetch(url: str, wanted: Download, partial: Path) -> str | None:
    """Complete the file from one address, or say why that failed."""
    inherited = partial.stat().st_size > 0
    for _ in range(_RESUMES):
        had = partial.stat().st_size
        try:
            _append(url, partial)
        except (OSError, HTTPException, ValueError) as error:
            if partial.stat().st_size <= had:
                return str(getattr(error, "reason", error))
            continue
        if wanted.is_in(partial):
            return None
        os.truncate(partial, 0)
        # The wrong bytes may have been an earlier attempt's.
        if not inherited:
            return "the file has the wrong checksum"
        inherited = False
    return "the connection kept breaking"


def _append(url: str, partial: Path) -> None:
    had = partial.stat().st_size
    headers = {"User-Agent": f"dlcg/{__version__}"} | ({"Range": f"bytes={had}-"} if had else {})
    try:
        request = urllib.request.Request(url, headers=headers)
        response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    except HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        raise
    size = had if response.status == HTTPStatus.PARTIAL_CONTENT else 0
    length = response.headers.get("Content-Length")
    total = size + int(length) if length else None
    os.truncate(partial, size)
    with response, showing_progress(f"Downloading {url}", total) as show:
        while size < _MAX_BYTES and (chunk := response.read(_CHUNK_BYTES)):
            with writing_to(partial), partial.open("ab") as file:
                size += file.write(chunk)
            show(size)
    if size < min(total or 0, _MAX_BYTES):
        raise ConnectionError("the connection broke off")
