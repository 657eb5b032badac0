"""Showing a download or a long read, on standard error: a bar on a terminal, lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
lazy from rich import console, progress

from dlcg.text import for_terminal

_LINE_SECONDS = 5


def megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"


@contextmanager
def showing_progress(
    title: str, total: int | None, in_words: Callable[[int], str] = megabytes
) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the amount done so far."""
    click.echo(for_terminal(title), err=True)
    if sys.stderr.isatty():
        columns = (progress.BarColumn(), "{task.description}", progress.TimeRemainingColumn())
        with progress.Progress(*columns, console=console.Console(stderr=True)) as bar:
            task = bar.add_task("", total=total)
            yield lambda done: bar.update(task, completed=done, description=in_words(done))
        return
    shown = time.monotonic()

    def print_line(done: int) -> None:
        nonlocal shown
        if done == total or time.monotonic() > shown + _LINE_SECONDS:
            shown = time.monotonic()
            click.echo(f"{in_words(done)}{f' ({done / total:.0%})' if total else ''}", err=True)

    yield print_line
