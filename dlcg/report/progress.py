"""Showing runs while they train, on standard error: bars on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
lazy from rich import console, progress

from dlcg.contest.entry import Entry
from dlcg.protocol.jobs import Progress
from dlcg.text import duration, for_terminal

Report = Callable[[Progress], None]


class RunDisplay:
    def __init__(self, epochs: int, least_seconds: float = 0) -> None:
        """Without a terminal, a run that should take under `least_seconds` is not shown."""
        self._epochs, self._least_seconds = epochs, least_seconds
        self._bars = None
        if sys.stderr.isatty():
            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(bar_width=20),
                progress.TextColumn("{task.fields[state]}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )

    @contextmanager
    def __call__(self, entry: Entry, seed: int, seconds: float) -> Iterator[Report]:
        label = f"{for_terminal(entry.path.name)}, seed {seed}"
        estimate = f"training, about {duration(seconds)}"
        describe = self._describer(seconds)
        if self._bars is None and seconds < self._least_seconds:
            yield lambda progress: None
            return
        if self._bars is None:
            click.echo(f"{label}: {estimate}", err=True)

            def print_epoch(progress: Progress) -> None:
                if progress.done == progress.epoch / self._epochs:
                    click.echo(f"{label}: {describe(progress)}", err=True)
                else:
                    describe(progress)

            yield print_epoch
            return
        bars = self._bars
        task = bars.add_task(label, total=1, state=estimate)
        bars.start()
        try:
            yield lambda progress: bars.update(
                task, completed=progress.done, state=describe(progress)
            )
        finally:
            bars.remove_task(task)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Take the bars away while something else is printed."""
        self.close()
        yield
        if self._bars and self._bars.task_ids:
            self._bars.start()

    def close(self) -> None:
        if self._bars and self._bars.live.is_started:
            self._bars.stop()

    def _describer(self, estimate: float) -> Callable[[Progress], str]:
        first: list[tuple[float, float]] = []

        def describe(progress: Progress) -> str:
            # Timed from the first report, since a run may have queued before it.
            first[:] = first or [(time.monotonic(), progress.done)]
            start, done_then = first[0]
            done_since = progress.done - done_then
            whole = (time.monotonic() - start) / done_since if done_since else estimate
            left = duration(whole * (1 - progress.done))
            return f"epoch {progress.epoch}/{self._epochs}, loss {progress.loss:.3f}, {left} left"

        return describe
