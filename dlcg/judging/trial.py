"""A known-good entry. If it fails, the judge or the machine is at fault, and no entry is."""

from collections.abc import Iterator
from contextlib import contextmanager

from dlcg.contest.rules import Budget, Data, Recipe, Rules
from dlcg.contest.shape import DataShape, forward_calls
from dlcg.contest.verdicts import Refusal
from dlcg.errors import JudgeFault, NotJudged
from dlcg.judging.machine_code import machine_code
from dlcg.protocol import jobs
from dlcg.sandbox.sandbox import Sandbox
from dlcg.sandbox.watchdog import Limits

_SOURCE = (
    "from torch.nn import*\n"
    "m=lambda:Sequential(Conv2d(3,8,3),BatchNorm2d(8),ReLU(),MaxPool2d(2),Flatten(),LazyLinear(10))"
)
_SHAPE = DataShape((3, 16, 16), classes=10, train_size=32, test_size=8)
# A falling rate shows whether a replayed step follows the schedule.
_RECIPE = Recipe(epochs=3, batch=8, optimiser="sgd", lr=0.01, schedule="linear")
_RULES = Rules(Data("cifar-10"), _RECIPE, (50,), (0,), 0, Budget(tflop=1, seconds=300, memory_gb=2))
_LIMITS = Limits(_RULES.budget.seconds, _RULES.budget.memory_bytes)


class Trial:
    """Each step raises a JudgeFault if it fails."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._blueprint = b""

    def build(self) -> bytes:
        calls = tuple(forward_calls(_RULES, _SHAPE))
        with _blaming_the_judge():
            job = jobs.BuildJob(_SOURCE, ("torch",), calls, _SHAPE, seed=0)
            _, blueprint = self._sandbox.run(job, jobs.Built, _LIMITS)
            self._sandbox.run(jobs.SurveyJob(_RULES, _SHAPE), jobs.Surveyed, _LIMITS, blueprint)
        return blueprint

    def train(self, gpu: int | None, threads: int = 1, tuned: bool = True) -> jobs.Trained:
        self._blueprint = self._blueprint or self.build()
        kernels = machine_code() if tuned and gpu is None else None
        job = jobs.TrainJob(_RULES, _SHAPE, 0, None, threads, gpu, tuned, kernels)
        with _blaming_the_judge():
            return self._sandbox.run(job, jobs.Trained, _LIMITS, self._blueprint)[0]


@contextmanager
def _blaming_the_judge() -> Iterator[None]:
    try:
        yield
    except (Refusal, NotJudged) as failure:
        raise JudgeFault(
            "An entry that is known to be good fails here, so the judge or this machine is at "
            f"fault. Try `dlcg doctor`.\n{failure}"
        ) from failure
