"""Running builders, surveyors and trainers here, and proving whose fault a failure is."""

import hashlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from dlcg.contest import limits
from dlcg.contest.course import Course
from dlcg.contest.entry import Entry
from dlcg.contest.shape import Dataset, forward_calls
from dlcg.contest.verdicts import Refusal
from dlcg.datasets import shape_of
from dlcg.errors import NotJudged
from dlcg.files import data_home, home
from dlcg.judging.devices import Choice, choose_device
from dlcg.judging.fingerprint import Fingerprint
from dlcg.judging.machine_code import machine_code
from dlcg.judging.runs import Training, TrainingRequest
from dlcg.judging.slots import Slots
from dlcg.judging.trial import Trial
from dlcg.kernels.target import has_kernels
from dlcg.protocol import jobs
from dlcg.sandbox.resources import usable_cores, usable_memory
from dlcg.sandbox.sandbox import Sandbox
from dlcg.sandbox.watchdog import Limits
from dlcg.versions import judge_versions
lazy from dlcg.judging.marking import Marker

_BUILDER_BYTES = 4 * 2**30
_WORKER_BYTES = {"cpu": 2**28, "gpu": 2 * 2**30}
_RUNS_ON_ONE_GPU = 4
_TRIAL_HOLDS_SECONDS = 10
# How far a job may run over the time that is being waited for. A build is usually far quicker.
_PATIENCE_WITH_BUILDS, _PATIENCE_WITH_RUNS = 0.4, 4


@dataclass(frozen=True)
class Build:
    blueprint: bytes
    digest: str
    seed: int
    built: jobs.Built


class Machine:
    def __init__(
        self, course: Course, device: str, trust: bool, private: Sequence[Path] = ()
    ) -> None:
        course.require_imports()
        self.course, self.device, self.trust = course, device, trust
        self._rules = course.rules
        hidden = [home(), data_home(), Path.cwd(), *private, *course.own_data]
        self.sandbox = Sandbox(self._rules.imports, hidden, trust)
        self.patience = math.inf
        """Jobs that take much longer than this many seconds are postponed."""
        self.company = 1
        """How many entries are under way or waiting in this round."""
        self._slots = Slots(usable_cores(), usable_memory())
        self._choosing, self._trying = threading.Lock(), threading.Lock()
        self._choice: Choice | None = None
        self._trial_passed = -math.inf
        try:
            self._shape = shape_of(course)
        except BaseException:
            self.close()
            raise
        self._calls = forward_calls(self._rules, self._shape)

    def close(self) -> None:
        self.sandbox.close()

    @property
    def capacity(self) -> int:
        return self._slots.cores

    @property
    def choice(self) -> Choice:
        with self._choosing:
            if self._choice is None:
                self._choice = choose_device(self.sandbox, self.device)
                each = self._rules.budget.memory_bytes + 2**30
                room = {
                    card: total // each for card, total in self._choice.probe.gpu_memory.items()
                }
                runs = range(_RUNS_ON_ONE_GPU)
                self._slots.add_gpus([c for run in runs for c in room if run < max(1, room[c])])
        return self._choice

    @property
    def fingerprint(self) -> Fingerprint:
        probe = self.choice.probe
        return Fingerprint(
            device=f"cuda ({probe.gpu})" if probe.gpu else f"cpu ({probe.cpu})",
            on_gpu=probe.gpu is not None,
            cores=self._slots.cores,
            vector_bits=probe.vector_bits,
            versions=judge_versions(),
            sandbox=self.sandbox.name,
        )

    def build(self, entry: Entry, seed: int) -> Build:
        """The entry's blueprint, which a second build has given too."""
        if entry.problem:
            raise entry.problem
        job = jobs.BuildJob(entry.source, self._rules.imports, (*self._calls,), self._shape, seed)
        memory = min(_BUILDER_BYTES, self._rules.budget.memory_bytes)
        seconds = min(limits.BUILD_SECONDS, self._rules.budget.seconds)
        allowed = Limits(seconds, memory, self.patience * _PATIENCE_WITH_BUILDS)
        with self._slots.taking(1, memory), self._proving_blame():
            built, blueprint = self.sandbox.run(job, jobs.Built, allowed)
            repeat = replace(job, repeat=True, modules=built.modules)
            if self.sandbox.run(repeat, jobs.Built, allowed)[1] != blueprint:
                raise Refusal.not_repeatable()
        return Build(blueprint, hashlib.sha256(blueprint).hexdigest(), seed, built)

    def survey(self, build: Build) -> jobs.Surveyed:
        job = jobs.SurveyJob(self._rules, self._shape, build.built.owners)
        with self._proving_blame():
            return self._inspect(job, jobs.Surveyed, build)

    def plan(self, build: Build) -> jobs.Planned:
        """What keeps the blueprint from training wholly on the kernels."""
        if not has_kernels():
            return jobs.Planned("every operator on this system")
        try:
            return self._inspect(jobs.PlanJob(self._shape), jobs.Planned, build)
        except Refusal, NotJudged:
            # Tuning never changes an outcome.
            return jobs.Planned("the whole model")

    def train(
        self, request: TrainingRequest, data: Dataset, on_progress: Callable[[jobs.Progress], None]
    ) -> Training:
        budget, cards = self._rules.budget, self.choice.probe.gpu_memory
        memory = _WORKER_BYTES["gpu"] if cards else _WORKER_BYTES["cpu"] + request.memory_bytes
        paths = (data.train_images, data.train_labels, data.test_images)
        steps = sum(count for (training, _), count in self._calls.items() if training)
        patience = self.patience * _PATIENCE_WITH_RUNS
        allowed = Limits(budget.seconds, budget.memory_bytes, patience, steps)
        marker = Marker(self.course, data, request.by_epoch, request.aim)

        def on_update(update: jobs.Update, predictions: bytes) -> None:
            if isinstance(update, jobs.Look):
                marker.see(update, predictions)
            else:
                on_progress(update)

        def run(job: jobs.TrainJob) -> Training:
            trained, predictions = self.sandbox.run(
                job, jobs.Trained, allowed, request.blueprint, on_update
            )
            return Training(trained, job.threads, marker.marks(predictions))

        with self._slots.taking(request.threads, memory, bool(cards)) as gpu:
            job = jobs.TrainJob(
                self._rules,
                data.shape,
                request.seed,
                jobs.DataFiles(*map(os.fsencode, paths)),
                request.threads,
                gpu,
                kernels=None if cards else machine_code(),
                looks=marker.looks,
            )
            with self._proving_blame(job):
                try:
                    return run(job)
                except Refusal:
                    # Only a failure of plain PyTorch is the entry's.
                    threads = 1 if request.exact else job.threads
                    return run(replace(job, tuned=False, threads=threads))

    def _inspect[Answer: jobs.Message](
        self, job: jobs.Job, answer: type[Answer], build: Build
    ) -> Answer:
        memory = self._rules.budget.memory_bytes
        allowed = Limits(limits.BUILD_SECONDS, memory, self.patience * _PATIENCE_WITH_BUILDS)
        with self._slots.taking(1, memory):
            return self.sandbox.run(job, answer, allowed, build.blueprint)[0]

    @contextmanager
    def _proving_blame(self, training: jobs.TrainJob | None = None) -> Iterator[None]:
        """A failure stands only if a known-good entry gets as far."""
        try:
            yield
        except Refusal, NotJudged:
            if training:
                Trial(self.sandbox).train(training.gpu, training.threads, tuned=False)
            else:
                with self._trying:
                    if time.monotonic() > self._trial_passed + _TRIAL_HOLDS_SECONDS:
                        Trial(self.sandbox).build()
                        self._trial_passed = time.monotonic()
            raise
