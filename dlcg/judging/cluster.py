"""Training on the workers of a Dask cluster. Building and caching stay here."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dlcg.contest.course import Course
from dlcg.contest.shape import Dataset
from dlcg.datasets import load_dataset
from dlcg.errors import BadInput, JudgeFault
from dlcg.judging.fingerprint import Fingerprint
from dlcg.judging.machine import Machine
from dlcg.judging.runs import Training, TrainingRequest
from dlcg.protocol.jobs import Progress
from dlcg.sandbox.watchdog import Cancelled

Setup = tuple[Course, str, bool]
"""What a worker needs to make its own Machine: rules, device and trust."""

_CONNECT_SECONDS = 15
_NO_WORKER_SECONDS = 300
_POLL_SECONDS = 0.2


class Cluster:
    def __init__(self, address: str, local: Machine) -> None:
        try:
            import distributed
        except ImportError as error:
            message = "--cluster needs Dask. Install dlcg with its `cluster` extra."
            raise BadInput(message) from error
        self._dask, self._local = distributed, local
        self._cancelled = local.sandbox.cancelled
        course = replace(local.course, path=local.course.path.resolve())
        self._setup: Setup = (course, local.device, local.trust)
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise JudgeFault(f"No Dask scheduler answers at {address}: {error}") from error
        try:
            self.fingerprint, self._alike = self._survey_workers()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    @property
    def company(self) -> int:
        """How many entries each worker has to share its cores between."""
        return -(-self._local.company // max(1, len(self._client.nthreads())))

    @property
    def capacity(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def train(
        self, request: TrainingRequest, data: Dataset, on_progress: Callable[[Progress], None]
    ) -> Training:
        """Any processor may take an exact run. The rest go to workers of one kind."""
        placement = {} if request.exact else self._alike
        task = self._submit(
            _train, self._setup, request, self.fingerprint, data.digest, **placement
        )
        training: Training = self._wait(task)
        return training

    def _survey_workers(self) -> tuple[Fingerprint, dict[str, Any]]:
        """The commonest kind of worker, and how to keep a task to those."""
        self._require_worker(_CONNECT_SECONDS)
        futures = {
            worker: self._submit(_describe, self._setup, workers=[worker], allow_other_workers=True)
            for worker in self._client.nthreads()
        }
        fingerprints: dict[str, Fingerprint] = {
            worker: self._wait(each) for worker, each in futures.items()
        }
        kinds = sorted(fingerprints.values(), key=str)
        usual = max(kinds, key=kinds.count)
        for worker, other in fingerprints.items():
            if not _can_share_exact_runs(usual, other):
                raise BadInput(
                    "A score must not depend on which worker was free, but these differ in more "
                    f"than their processors. Give every worker one install.\n"
                    f"{worker}: {other}\nothers: {usual}"
                )
        alike = [worker for worker, other in fingerprints.items() if other == usual]
        return usual, {} if len(alike) == len(fingerprints) else {"workers": alike}

    def _submit(self, function: Callable[..., Any], *arguments: Any, **placement: Any) -> Any:
        # One opaque argument, which Dask neither searches for futures nor hashes.
        return self._client.submit(_Task(function, arguments), pure=False, **placement)

    def _wait(self, future: Any) -> Any:
        """The task's answer. The scheduler gives a dead worker's task to another."""
        while not self._cancelled.is_set():
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                self._require_worker(_NO_WORKER_SECONDS)
            except (self._dask.KilledWorker, self._dask.CancelledError, OSError) as error:
                raise JudgeFault(
                    f"The cluster lost a run ({error}). Run the command again."
                ) from error
        future.cancel()
        raise Cancelled

    def _require_worker(self, seconds: float) -> None:
        for _ in range(int(seconds / _POLL_SECONDS)):
            if self._client.nthreads() or self._cancelled.wait(_POLL_SECONDS):
                return
        raise JudgeFault("The cluster has no workers. Start some with `dask worker ADDRESS`.")


def _can_share_exact_runs(one: Fingerprint, other: Fingerprint) -> bool:
    same_judge = (one.versions["code"], one.sandbox) == (other.versions["code"], other.sandbox)
    return one == other or (same_judge and not one.on_gpu and not other.on_gpu)


class _Task:
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments = function, arguments
        self.__name__ = f"dlcg{function.__name__}"

    def __call__(self) -> Any:
        return self._function(*self._arguments)


# What follows runs on the workers, each of which keeps torch loaded for each course played.

_machines: dict[tuple[str, str, bool], Machine] = {}
_machines_lock = threading.Lock()


def _machine(setup: Setup) -> Machine:
    course, device, trust = setup
    key = (course.digest, device, trust)
    with _machines_lock:
        if key not in _machines:
            _machines[key] = Machine(course, device, trust)
        return _machines[key]


def _describe(setup: Setup) -> Fingerprint:
    return _machine(setup).fingerprint


def _train(
    setup: Setup, request: TrainingRequest, fingerprint: Fingerprint, data_digest: str
) -> Training:
    machine, data = _machine(setup), load_dataset(setup[0])
    shares = request.exact and _can_share_exact_runs(machine.fingerprint, fingerprint)
    if machine.fingerprint != fingerprint and not shares:
        raise JudgeFault(
            f"A worker that joined late differs from the others: {machine.fingerprint}"
        )
    if data.digest != data_digest:
        raise JudgeFault("A worker's data differs from the judge's. Give both the same files.")
    return machine.train(request, data, _stop_if_unwanted)


def _stop_if_unwanted(progress: Progress) -> None:
    """Dask cannot interrupt a running task, so the task looks for itself."""
    from distributed import get_worker

    worker = get_worker()
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise Cancelled
