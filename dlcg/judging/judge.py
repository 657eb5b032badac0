"""The path of one entry: build, survey, train, score."""

import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from dlcg.contest.costs import Cost, Survey
from dlcg.contest.entry import Entry
from dlcg.contest.ledger import path_as_text
from dlcg.contest.result import Result, Terms
from dlcg.contest.terms import terms_of_refusal
from dlcg.contest.verdicts import Heard, Refusal, Verdict
from dlcg.errors import NotJudged
from dlcg.judging.machine import Build
from dlcg.judging.prospects import Curve, Dropped, best_case
from dlcg.judging.runs import Begun, Finished, Marks
from dlcg.judging.session import Session
from dlcg.protocol.jobs import Built, Planned
from dlcg.versions import judge_versions


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    result: Result
    heard: Heard = Refusal.heard
    model: str | None = None
    """The digest of the first seed's blueprint."""
    shares: tuple[float, ...] = ()
    """Each layer's share of the cost, given by `check` and with a refusal for that cost."""
    cached: bool = False
    """Whether no training was needed."""
    marks: Marks | None = None
    """Those of the run whose accuracy is the score."""
    dropped: Curve = ()
    """What was seen of a run that was dropped, and so gave no score."""
    seconds: float | None = None
    """An estimate, given by `check`."""
    inexact: str = ""
    """Why the score may differ between machines, given by `check`."""
    variants: int | None = None
    """How many a template stands for, given by `check`."""
    attempt: int | None = None
    """Its number in the history."""
    recorded: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Aim:
    """What a search needs of an entry. Whatever cannot change the answer to that is left out."""

    accuracy: float
    may_drop: bool
    is_wanted: Callable[[], bool] = lambda: True


_NO_AIM = Aim(0, may_drop=False)


def check(session: Session, entry: Entry) -> Outcome:
    """Everything short of training."""
    path = _Path(session, entry)
    return path.follow(path.check)


def judge(
    session: Session,
    entry: Entry,
    runs: int | None = None,
    by_epoch: bool = False,
    aim: Aim = _NO_AIM,
) -> Outcome:
    """The first seed decides, unless it is a close call or a number of runs is asked for."""
    path = _Path(session, entry, by_epoch and not session.course.has_private_test_set, aim)
    return path.follow(partial(path.judge, runs))


@dataclass(frozen=True)
class _Try:
    build: Build
    finished: Finished
    cached: bool

    @property
    def exact(self) -> bool:
        return self.finished.run.exact and not self.build.built.inexact_start

    @property
    def accuracy(self) -> float:
        return self.finished.run.accuracy


class _Path:
    """Keeps what has been learnt so far, which a refusal shows too."""

    def __init__(
        self, session: Session, entry: Entry, by_epoch: bool = False, aim: Aim = _NO_AIM
    ) -> None:
        self._session, self._entry, self._by_epoch, self._aim = session, entry, by_epoch, aim
        self._rules = session.rules
        self._about_model: dict[str, Any] = {}
        self._shown: dict[str, Any] = {}
        self._has_run = False

    def follow(self, steps: Callable[[], Outcome]) -> Outcome:
        try:
            return steps()
        except Refusal as refusal:
            why = {key: getattr(refusal, key) for key in ("verdict", "message", "line", "column")}
            self._shown.setdefault("heard", refusal.heard)
            terms = terms_of_refusal(self._session.course, refusal.verdict, bool(self._about_model))
            # Whether a later seed runs at all depends on the tiers.
            return self._outcome(
                versions=judge_versions(), terms=None if self._has_run else terms, **why
            )
        except Dropped as dropped:
            return replace(self._outcome(), dropped=dropped.curve)
        except NotJudged as fault:
            name = path_as_text(self._entry.path)
            raise NotJudged(f"{name} was not judged. {fault}") from fault

    def check(self) -> Outcome:
        build = self._build(self._rules.seeds[0])
        survey = self._survey(build)
        planned = self._session.plan(build)
        seconds = self._session.fingerprint.estimate_seconds(survey, planned.obstacle is None)
        inexact = _why_inexact(build.built, planned)
        return replace(self._outcome(exact=not inexact), seconds=seconds, inexact=inexact)

    def judge(self, runs: int | None) -> Outcome:
        session, rules, aim = self._session, self._rules, self._aim
        first_seed, *other_seeds = rules.first_seeds(runs or len(rules.seeds))
        tries = [first := self._try(first_seed, aim.accuracy if aim.may_drop else 0)]
        self._has_run = True
        is_close = rules.is_close_call(first.accuracy)
        if aim.accuracy:
            in_reach = round(aim.accuracy - first.accuracy, 9) <= rules.close_call
            for seed in other_seeds if is_close and in_reach else ():
                if 2 * sum(each.accuracy < aim.accuracy for each in tries) < len(rules.seeds):
                    tries.append(self._try(seed))
        elif other_seeds and (runs or is_close):
            with ThreadPoolExecutor(min(len(other_seeds), session.width)) as pool:
                tries += pool.map(self._try, other_seeds)
        accuracy = statistics.median_low(each.accuracy for each in tries)
        needs = max((each.finished.needs for each in tries), key=lambda each: each.seconds)
        outcome = self._outcome(
            terms=Terms(session.course.training_digest, needs),
            accuracy=accuracy,
            tier=rules.tier_of(accuracy),
            runs=tuple(each.finished.run for each in tries),
            exact=all(each.exact for each in tries),
            data_digest=session.dataset.digest,
            device=session.fingerprint.device,
            versions=session.fingerprint.versions,
        )
        marks = next(each.finished.marks for each in tries if each.accuracy == accuracy)
        return replace(outcome, cached=all(each.cached for each in tries), marks=marks, shares=())

    def _try(self, seed: int, drop_below: float = 0) -> _Try:
        session, build = self._session, self._build(seed)
        keys = {exact: session.cache_key(build, exact) for exact in (True, False)}
        # Holding the key makes an equal blueprint wait for this run instead of repeating it.
        with session.cache.holding(keys[False]):
            known = None if session.fingerprint.on_gpu else session.cache.get(keys[True])
            known = known or session.cache.get(keys[False])
            if isinstance(known, Begun):
                classes = session.dataset.shape.classes
                if best_case(known.curve, self._rules.recipe, classes) < drop_below:
                    raise Dropped(known.curve)
            if isinstance(known, Finished) and self._serves(known):
                self._note(build, known.survey)
                return _Try(build, known, cached=True)
            return _Try(build, self._train(build, drop_below, keys), cached=False)

    def _serves(self, known: Finished) -> bool:
        says_enough = known.marks.by_epoch or not self._by_epoch
        return bool(says_enough) and self._rules.budget.allows(known.needs)

    def _train(self, build: Build, drop_below: float, keys: dict[bool, str]) -> Finished:
        session, survey = self._session, self._survey(build)
        try:
            finished = session.train(
                self._entry, build, survey, self._by_epoch, drop_below, self._aim.is_wanted
            )
        except Dropped as dropped:
            session.cache.put(keys[False], Begun(dropped.curve))
            raise
        session.cache.put(keys[finished.run.exact], finished)
        return finished

    def _build(self, seed: int) -> Build:
        build = self._session.machine.build(self._entry, seed)
        self._shown = {"heard": build.built.heard, "model": build.digest} | self._shown
        return build

    def _survey(self, build: Build) -> Survey:
        surveyed, budget = self._session.machine.survey(build), self._rules.budget
        costs = [surveyed.layer_costs.get(row, Cost()) for row in range(len(build.built.layers))]
        self._note(build, surveyed.survey)
        self._shown.setdefault("shares", surveyed.survey.shares(costs, budget))
        surveyed.survey.require_within(budget)
        return surveyed.survey

    def _note(self, build: Build, survey: Survey) -> None:
        found = {"layers": build.built.layers, "parameters": survey.parameters}
        self._about_model = self._about_model or found | {"flops": survey.flops}

    def _outcome(self, **findings: Any) -> Outcome:
        blank = blank_result(self._session, self._entry)
        findings["unpacked"] = self._shown.get("heard", Refusal.heard).unpacked
        result = msgspec.structs.replace(blank, **self._about_model, **findings)
        return Outcome(self._entry, result, **self._shown)


def blank_result(session: Session, entry: Entry) -> Result:
    """What is known of an entry before it runs."""
    return Result(
        entry=session.ledger.name_of(entry.path) if entry.is_file else path_as_text(entry.path),
        course=session.course.name,
        verdict=Verdict.OK,
        chars=entry.length("chars"),
        bytes=entry.length("bytes"),
        source=entry.source,
        source_digest=entry.digest,
        rules_digest=session.course.digest,
        sandbox=session.machine.sandbox.name,
        validation=session.course.is_validation,
    )


def _why_inexact(built: Built, planned: Planned) -> str:
    if planned.obstacle is None:
        return f"its first weights come from {built.inexact_start}" if built.inexact_start else ""
    with suppress(IndexError):
        # The entry's own process gave these rows, so they may be anything.
        graph, operation = planned.position or (len(built.owners), 0)
        if (row := built.owners[graph][operation]) >= 0:
            return f"{built.layers[row].name} calls {planned.obstacle}, which runs in torch"
    return f"{planned.obstacle} runs in torch"
