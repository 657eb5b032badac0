"""The standard streams, which may be closed, full, or piped to a program that has ended."""

import io
import os
import re
import sys
from typing import Any

import click

from dlcg.errors import DlcgError, JudgeFault
from dlcg.text import for_terminal


class ClosedPipe(DlcgError):
    """Whoever read the output has had enough. The status is that of a program ended by SIGPIPE."""

    exit_status = 141


def guard_streams() -> None:
    """Make a failing standard output a plain error, and let standard error fail in silence."""
    # Otherwise the next file or socket to be opened would take a closed stream's place.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    for name, number in (("stdout", 1), ("stderr", 2)):
        stream = getattr(sys, name)
        if stream is None or (stream is getattr(sys, f"__{name}__") and not stream.isatty()):
            raw = _Output(number, "w", closefd=False)
            encoding = stream.encoding if stream else "utf-8"
            text = io.TextIOWrapper(io.BufferedWriter(raw), encoding, "backslashreplace")
            setattr(sys, name, text)


def warn(*warnings: str) -> None:
    for warning in warnings:
        click.echo(f"Warning: {for_terminal(warning)}", err=True)


def print_file(content: bytes) -> None:
    """An entry, byte for byte, except that a terminal is not sent its control characters."""
    if sys.stdout.isatty():
        content = re.sub(rb"[\0-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]", _escaped, content)
        content = content.decode(errors="backslashreplace").encode()
    click.echo(content, nl=False)


def _escaped(control: re.Match[bytes]) -> bytes:
    return b"\\x%02x" % control[0][-1]


class _Output(io.FileIO):
    def write(self, content: Any, /) -> int:
        try:
            return super().write(content)
        except OSError as error:
            # What is still buffered then goes nowhere, instead of failing again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if self.fileno() != 1:
                return super().write(content)
            if isinstance(error, BrokenPipeError):
                raise ClosedPipe from error
            raise JudgeFault(f"Cannot write the output: {error.strerror}.") from error
