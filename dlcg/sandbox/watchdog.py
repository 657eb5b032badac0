"""Holding a worker to its limits, by what it uses and never by the clock on the wall."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.errors import JudgeFault, NotJudged
from dlcg.sandbox.launchers import Process

_INTERVAL = 0.05
# torch and the GPU's libraries are resident too, and are not charged to an entry.
_RUNTIME_BYTES = 2 * 2**30
_STALLED_SECONDS = 600
_DYING_SECONDS = 2
# Steps cost the same, so after a minute a run that is this far behind cannot catch up.
_PACE_SECONDS, _HOPELESS = 60, 1.5


class Cancelled(Exception):
    """The job is no longer wanted."""


class Postponed(Exception):
    """The job takes at least this long, so quicker ones go first."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


@dataclass(frozen=True)
class Limits:
    seconds: float
    """Of processor time, over all threads."""
    memory_bytes: int
    patience: float = math.inf
    """The seconds on each thread after which the job is postponed."""
    steps: int = 1


class Watchdog(threading.Thread):
    """Stops a worker that passes a limit or is no longer wanted, and keeps the reason."""

    def __init__(
        self, process: Process, cancelled: threading.Event, limits: Limits, threads: int
    ) -> None:
        super().__init__(daemon=True)
        self._process, self._cancelled, self._limits = process, cancelled, limits
        self._threads = max(1, threads)
        self._lock = threading.Lock()
        self._finished = threading.Event()
        self._status: int | None = None
        self._computed = self._idle = 0.0
        self.reason: Exception | None = None
        self.done = 0.0
        """The share of its steps that the worker has reported."""
        self.excused = 0.0
        """The seconds that it has spent on the judge's own questions."""

    def start_after(self, seconds: float, runs_entry: bool) -> None:
        """Start watching a job that has used this much time already."""
        self.seconds, self._runs_entry = seconds, runs_entry
        with suppress(psutil.Error):
            self._computed = sum(psutil.Process(self._process.pid).cpu_times()[:2])
        self.start()

    def run(self) -> None:
        while not self._finished.wait(_INTERVAL):
            with suppress(psutil.Error):
                if reason := self._breach(psutil.Process(self._process.pid)):
                    self.reason = reason
                    self.stop()

    def stop(self) -> int | None:
        """Kills the worker, and gives its exit status unless the fork server is gone."""
        with self._lock, suppress(JudgeFault):
            if not self._finished.is_set():
                self._finished.set()
                self._status = self._process.stop()
        return self._status

    def ends_by_itself(self) -> bool:
        """A dying process closes its connection a moment before it is gone."""
        with suppress(psutil.NoSuchProcess):
            for _ in range(1000 * _DYING_SECONDS):
                if psutil.Process(self._process.pid).status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.001)
            else:
                return False
        return True

    def _breach(self, worker: psutil.Process) -> Exception | None:
        if self._cancelled.is_set():
            return Cancelled()
        before, self._computed = self._computed, sum(worker.cpu_times()[:2])
        # Counted in looks, so a paused judge, a stopped worker or a busy machine adds nothing.
        sleeping = self._computed == before and worker.status() == psutil.STATUS_SLEEPING
        self._idle = self._idle + _INTERVAL if sleeping else 0
        self.seconds += _INTERVAL if sleeping and self._runs_entry else self._computed - before

        limits, used = self._limits, self.seconds - self.excused
        at_this_pace = used / min(1, self.done + 1 / limits.steps)
        hopeless = used > _PACE_SECONDS and at_this_pace > _HOPELESS * limits.seconds
        if used > limits.seconds or hopeless:
            return Refusal(
                Verdict.OUT_OF_TIME,
                f"The entry needs more than its {limits.seconds:g} seconds of processor time. "
                "Look for an endless loop, or make the model smaller.",
            )
        if used / self._threads > limits.patience:
            return Postponed(min(at_this_pace, limits.seconds) / self._threads)
        if self._idle > _STALLED_SECONDS:
            return NotJudged("A worker has stalled. Run the command again.")
        memory = worker.memory_info()
        if memory.rss - getattr(memory, "shared", 0) > limits.memory_bytes + _RUNTIME_BYTES:
            return Refusal.out_of_memory()
        return None
