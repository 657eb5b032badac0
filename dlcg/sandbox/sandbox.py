"""The judge's side of the sandbox: run one job in one worker, within its limits."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import astuple, replace

from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.errors import JudgeFault, NotJudged
from dlcg.protocol import jobs, wire
from dlcg.protocol.policy import Policy
from dlcg.sandbox.launchers import Forker, Process, Spawner
from dlcg.sandbox.resources import total_memory
from dlcg.sandbox.watchdog import Cancelled, Limits, Postponed, Watchdog

OnUpdate = Callable[[jobs.Update, bytes], None]

UNCONFINED = "none"
_START_SECONDS = 0.1
_OWN_SIGNALS = ("SIGSEGV", "SIGFPE", "SIGABRT", "SIGILL", "SIGBUS", "SIGTRAP")


class _Crash(Refusal):
    """A worker died without an answer."""


class _Killed(NotJudged):
    pass


def confinement() -> str:
    """The name of this system's sandbox. Without one, the judge stops."""
    try:
        if sys.platform == "linux":
            import py_landlock
            import pyseccomp  # noqa: F401

            py_landlock.get_abi_version()
            return "landlock+seccomp"
        if sys.platform == "darwin" and shutil.which("sandbox-exec"):
            return "sandbox-exec"
        reason = "dlcg has one only for Linux and macOS"
    except Exception as error:
        reason = f"it needs Landlock (Linux 5.13 or newer) and libseccomp: {error}"
    raise JudgeFault(
        f"There is no sandbox on this system ({reason}), so no entry was run. "
        "To run files that you wrote yourself without one, add --trust, or trust=True in Python."
    )


class Sandbox:
    def __init__(self, packages: Sequence[str], private: Sequence[Path], trust: bool) -> None:
        self.name = UNCONFINED if trust else confinement()
        hidden = tuple(os.fsencode(path.resolve()) for path in private)
        self._common = Policy(not trust, 0, tuple(packages), hidden)
        self._launchers = [(Forker if sys.platform == "linux" else Spawner)(self._common)]
        # Forks share their addresses. If those change with each command, the second build of an
        # entry needs others, or an entry that reads them would get a new roll every time.
        if self._launchers[0].shares_random_addresses:
            self._launchers.append(Forker(self._common))
        self.cancelled = threading.Event()

    @property
    def is_running(self) -> bool:
        return all(launcher.is_running for launcher in self._launchers)

    def close(self) -> None:
        self.cancelled.set()
        for launcher in self._launchers:
            launcher.close()

    def run[Answer: jobs.Message](
        self,
        job: jobs.Job,
        answer: type[Answer],
        limits: Limits,
        payload: bytes = b"",
        on_update: OnUpdate = lambda update, payload: None,
    ) -> tuple[Answer, bytes]:
        try:
            return self._run(job, answer, limits, payload, on_update)
        except (_Crash, _Killed) as death:
            if isinstance(death, _Killed) and isinstance(job, jobs.TrainJob):
                raise
        # A crash counts only if it happens again.
        return self._run(job, answer, limits, payload, on_update)

    def _run[Answer: jobs.Message](
        self,
        job: jobs.Job,
        answer: type[Answer],
        limits: Limits,
        payload: bytes,
        on_update: OnUpdate,
    ) -> tuple[Answer, bytes]:
        seconds = 0.0
        while True:
            with self._worker(job, limits, seconds) as (process, watchdog):
                wire.send(process.writer, job, payload)
                reply, content = wire.receive(process.reader, jobs.Reply)
                while isinstance(reply, jobs.Update) and isinstance(job, jobs.TrainJob):
                    if isinstance(reply, jobs.Look):
                        watchdog.excused += reply.seconds
                    else:
                        watchdog.done = reply.done
                    on_update(reply, content)
                    reply, content = wire.receive(process.reader, jobs.Reply)
                if isinstance(reply, answer):
                    return reply, content
                if not (isinstance(reply, jobs.Needs) and isinstance(job, jobs.BuildJob)):
                    raise _failure(job, reply)
            job = replace(job, modules=(*job.modules, reply.module))
            # A start is charged for, or asking for modules without end would cost nothing.
            seconds = watchdog.seconds + _START_SECONDS
            if seconds > limits.seconds:
                raise Refusal(Verdict.OUT_OF_TIME, "The entry imports too many modules.")
            if seconds > limits.patience:
                raise Postponed(seconds)

    def _policy(self, job: jobs.Job, memory_bytes: int) -> Policy:
        policy = replace(self._common, memory_bytes=memory_bytes)
        if isinstance(job, jobs.TrainJob):
            files = astuple(job.data) if job.data else ()
            return replace(policy, files=files, threads=job.threads, gpu=job.gpu is not None)
        if isinstance(job, jobs.ProbeJob):
            return replace(policy, threads=1, gpu=job.gpus)
        return policy

    @contextmanager
    def _worker(
        self, job: jobs.Job, limits: Limits, seconds: float
    ) -> Iterator[tuple[Process, Watchdog]]:
        """A confined worker. If it breaks off, the error says why and whose fault that is."""
        if self.cancelled.is_set():
            raise Cancelled
        policy = self._policy(job, limits.memory_bytes)
        repeat = isinstance(job, jobs.BuildJob) and job.repeat
        process = self._launchers[-1 if repeat else 0].launch(policy)
        watchdog = Watchdog(process, self.cancelled, limits, policy.threads)
        try:
            capped = _await_ready(process, policy).capped
            watchdog.start_after(seconds, runs_entry=isinstance(job, jobs.BuildJob))
            try:
                yield process, watchdog
            except (EOFError, OSError, wire.Garbled) as error:
                raise _breaking_off(job, watchdog, isinstance(error, wire.Garbled)) from error
        except Refusal as refusal:
            # Other programs and other runs share a card, so its running out proves nothing.
            if policy.gpu and refusal.verdict is Verdict.OUT_OF_MEMORY:
                raise NotJudged("The GPU ran out of memory. Use --device cpu.") from refusal
            if _may_be_the_machine(refusal, job, capped, limits):
                raise NotJudged(
                    "This machine allows less memory than the course does, which may be why the "
                    f"entry failed ({refusal.verdict}). Raise its limits, or use another."
                ) from refusal
            raise
        finally:
            watchdog.stop()
            for stream in (process.reader, process.writer):
                with suppress(OSError):
                    stream.close()


def _await_ready(process: Process, policy: Policy) -> jobs.Ready:
    try:
        wire.send(process.writer, policy)
        reply: jobs.Ready | jobs.Fault = wire.receive(process.reader, jobs.Ready | jobs.Fault)[0]
    except (EOFError, OSError, wire.Garbled) as error:
        raise _Killed("The sandbox could not start: its process stopped.") from error
    if isinstance(reply, jobs.Fault):
        raise JudgeFault(f"The sandbox could not start: {reply.message}")
    return reply


def _failure(job: jobs.Job, reply: jobs.Reply) -> Exception:
    if isinstance(reply, jobs.Refused) and reply.verdict is not Verdict.OK:
        return reply.as_refusal()
    # An entry can send anything, so it must not be able to blame the judge.
    if isinstance(reply, jobs.Fault) and not isinstance(job, jobs.BuildJob):
        return NotJudged(f"A worker failed:\n{reply.message}{_remedy(job)}")
    return wire.Garbled()


def _breaking_off(job: jobs.Job, watchdog: Watchdog, garbled: bool) -> Exception:
    died = not garbled and watchdog.ends_by_itself()
    status = watchdog.stop()
    if watchdog.reason:
        return watchdog.reason
    if status is None:
        return JudgeFault("The process that loads torch has stopped. Run the command again.")
    name = signal.Signals(-status).name if -status in list(signal.Signals) else f"status {status}"
    if died and status < 0 and name not in _OWN_SIGNALS:
        return _Killed(
            f"A worker was stopped from outside ({name}), perhaps for lack of memory. "
            "Run the command again."
        )
    if isinstance(job, jobs.BuildJob):
        return _Crash(
            Verdict.CRASHED,
            "The entry ended, crashed or tampered with its process before m() gave a model. "
            "Just return the model from m().",
        )
    # On a card, the driver and its libraries abort too.
    if name in _OWN_SIGNALS and not _on_gpu(job):
        return _Crash(Verdict.CRASHED, f"The model crashed torch ({name}). Check its sizes.")
    return NotJudged(f"A worker ended without an answer ({name}). {_remedy(job)}")


def _may_be_the_machine(refusal: Refusal, job: jobs.Job, capped: bool, limits: Limits) -> bool:
    if refusal.verdict is Verdict.OUT_OF_MEMORY:
        return capped or total_memory() < limits.memory_bytes
    # Libraries report a failed allocation in many ways, crashing among them.
    vague = isinstance(refusal, _Crash) or not isinstance(job, jobs.BuildJob)
    return capped and vague and refusal.verdict is Verdict.CRASHED


def _on_gpu(job: jobs.Job) -> bool:
    return isinstance(job, jobs.TrainJob) and job.gpu is not None


def _remedy(job: jobs.Job) -> str:
    return "If the GPU is at fault, use --device cpu." if _on_gpu(job) else ""
