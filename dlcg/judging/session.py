"""Everything that the entries of one command share: workers, data, cache and progress."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import msgspec

from dlcg.contest.boards import Boards
from dlcg.contest.contest import Contest
from dlcg.contest.costs import Survey
from dlcg.contest.course import Course
from dlcg.contest.entry import Entry
from dlcg.contest.result import Run
from dlcg.contest.shape import Dataset
from dlcg.contest.standings import Board
from dlcg.datasets import load_dataset
from dlcg.judging.cache import Cache
from dlcg.judging.cluster import Cluster
from dlcg.judging.fingerprint import Fingerprint
from dlcg.judging.machine import Build, Machine
from dlcg.judging.machine_code import machine_code
from dlcg.judging.queue import quickest_first
from dlcg.judging.runs import Finished, TrainingRequest
from dlcg.protocol.jobs import Planned, Progress
from dlcg.sandbox.watchdog import Cancelled, Postponed
from dlcg.versions import judge_versions

Display = Callable[[Entry, int, float], AbstractContextManager[Callable[[Progress], None]]]
"""Shows one run, given its entry, its seed and the seconds that it should take."""


def _show_nothing(*_: object) -> AbstractContextManager[Callable[[Progress], None]]:
    return nullcontext(lambda progress: None)


def _new_machine(
    course: Course, device: str, trust: bool, private: Sequence[Path]
) -> AbstractContextManager[Machine]:
    return closing(Machine(course, device, trust, private))


class Session:
    """Use in a `with` block, which ends every process that it started."""

    def __init__(
        self,
        contest: Contest,
        course: Course,
        *,
        device: str = "auto",
        fresh: bool = False,
        trust: bool = False,
        cluster: str | None = None,
        needs_data: bool = True,
        seconds: float = math.inf,
        machines: Callable[
            [Course, str, bool, Sequence[Path]], AbstractContextManager[Machine]
        ] = _new_machine,
    ) -> None:
        self.course, self.rules = course, course.rules
        self.contest, self.ledger = contest, contest.ledger(course)
        self.cache, self._seconds = Cache(fresh), seconds
        self.display: Display = _show_nothing
        with ExitStack() as stack:
            # First, so that torch loads while the data is checked.
            private = (contest.root, contest.results)
            self.machine = stack.enter_context(machines(course, device, trust, private))
            self._trainer: Machine | Cluster = self.machine
            if cluster:
                self._trainer = Cluster(cluster, self.machine)
                stack.callback(self._trainer.close)
            self.data_digest: str | None = None
            if needs_data:
                self.dataset: Dataset = load_dataset(course)
                self.data_digest = self.dataset.digest
                if not cluster:
                    machine_code()
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    @property
    def fingerprint(self) -> Fingerprint:
        return self._trainer.fingerprint

    @property
    def why_no_gpu(self) -> str:
        return self.machine.choice.why_no_gpu if self._trainer is self.machine else ""

    @property
    def capacity(self) -> int:
        """How many runs can train at once."""
        return self._trainer.capacity

    @property
    def width(self) -> int:
        """How many entries to have under way: enough that no trainer waits for a builder."""
        return self.capacity + 1

    @cached_property
    def board(self) -> Board:
        return Boards(self.contest).load(self.course, self.data_digest)

    def cache_key(self, build: Build, exact: bool) -> str:
        """An exact run is the same on every machine, so only the judge's own code counts."""
        where = judge_versions()["code"] if exact else self.fingerprint
        parts = (build.digest, build.seed, self.course.training_digest, self.dataset.digest, where)
        return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()

    def plan(self, build: Build) -> Planned:
        return (
            Planned("every operator on a GPU")
            if self.fingerprint.on_gpu
            else self.machine.plan(build)
        )

    def train(
        self,
        entry: Entry,
        build: Build,
        survey: Survey,
        by_epoch: bool,
        aim: float,
        is_wanted: Callable[[], bool],
    ) -> Finished:
        exact = self.plan(build).obstacle is None
        threads = self.fingerprint.threads(survey, exact, self._trainer.company)
        seconds = min(self.fingerprint.estimate_seconds(survey, exact), self.rules.budget.seconds)
        if seconds > self.machine.patience:
            raise Postponed(seconds)
        request = TrainingRequest(
            build.blueprint, build.seed, threads, survey.memory_bytes, exact, by_epoch, aim
        )
        with self.display(entry, build.seed, seconds) as show:

            def on_progress(progress: Progress) -> None:
                if not is_wanted():
                    raise Cancelled
                show(progress)

            training = self._trainer.train(request, self.dataset, on_progress)
        trained, marks = training.trained, training.marks
        threads = 0 if trained.exact else training.threads
        run = Run(build.seed, marks.accuracy, trained.losses, build.digest, threads, trained.exact)
        return Finished(survey, run, marks, survey.needs(self.rules.budget, trained.seconds))

    def each[Item, Done](
        self, work: Callable[[Self, Item], Done], items: Iterable[Item]
    ) -> Iterator[Done]:
        """Do `work` on many items at once, yielding as each ends. Leaving early stops the rest."""
        return quickest_first(partial(work, self), items, self.machine, self.width, self._seconds)
