"""Searching variants of an entry for the shortest that reaches a tier."""

import math
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from dlcg.contest.choices import Picks, Template
from dlcg.contest.course import Course
from dlcg.contest.entry import Entry, entry_from_text
from dlcg.contest.rules import Unit
from dlcg.errors import BadInput, NotJudged
from dlcg.judging.judge import Aim, Outcome, blank_result, check, judge
from dlcg.judging.keeping import keeping
from dlcg.judging.prospects import best_case
from dlcg.judging.queue import in_order
from dlcg.judging.session import Session
from dlcg.sandbox.watchdog import Cancelled

_SAMPLE = 12
_SECONDS_TO_BUILD = 0.2


@dataclass(frozen=True)
class Variant:
    label: str
    outcome: Outcome


class Sweep:
    def __init__(
        self, course: Course, marked: Entry, tier: float, unit: Unit | None, try_all: bool
    ) -> None:
        if tier not in course.rules.tiers:
            tiers = ", ".join(map(str, course.rules.tiers))
            raise BadInput(f"The tiers of {course.name} are {tiers}.")
        if marked.problem:
            raise BadInput(f"{marked.path}: {marked.problem}")
        self.template, self.tier = Template(marked.source), tier
        self.unit = unit or course.rules.counting
        self._marked, self._may_drop = marked, not try_all
        self.winner: Variant | None = None
        self.closest: Variant | None = None
        """The most accurate variant, if none wins."""
        self._under_way: Counter[int] = Counter()

    def run(self, session: Session) -> Iterator[Variant]:
        """Each variant, a length at a time, to the end of the first that reaches the tier."""
        recipe, classes = session.rules.recipe, session.dataset.shape.classes
        hope, nearest = 0.0, None
        for variant in self._shortest_first(session):
            curve = variant.outcome.dropped
            if curve and best_case(curve, recipe, classes) > hope:
                hope, nearest = best_case(curve, recipe, classes), variant
            yield variant
        if nearest and not self.winner and hope > _accuracy(self.closest):
            # The closest miss should be a score, and not a guess.
            in_full = keeping("sweep", partial(judge, aim=Aim(self.tier, may_drop=False)))
            (outcome,) = session.each(in_full, [nearest.outcome.entry])
            self._consider(variant := replace(nearest, outcome=outcome))
            yield variant

    def _shortest_first(self, session: Session) -> Iterator[Variant]:
        """Free cores start on longer variants, and give them up if a shorter one wins."""
        held: dict[int, list[Variant | NotJudged]] = defaultdict(list)
        # One variant a core, so that a close call's next seed never waits for a longer variant.
        work, width = partial(self._judge, session), session.capacity
        with closing(in_order(work, self._wanted(), session.machine, width)) as answers:
            for length, answer in answers:
                self._under_way -= Counter([length])
                held[length] += [answer] if answer else []
                if isinstance(answer, Variant):
                    self._consider(answer)
                shortest_left = min(self._under_way, default=math.inf)
                for due in sorted(key for key in held if key <= min(self._limit, shortest_left)):
                    for each in held.pop(due):
                        if isinstance(each, NotJudged):
                            raise each
                        yield each
                if self._limit < shortest_left < math.inf:
                    return

    @property
    def _limit(self) -> float:
        return self.winner.outcome.entry.length(self.unit) if self.winner else math.inf

    def _wanted(self) -> Iterator[tuple[Picks, Entry]]:
        seen = set()
        for picks in self.template.by_length(self.unit):
            entry = _spelt(self._marked, self.template, picks)
            if entry.length(self.unit) > self._limit:
                return
            if entry.digest not in seen:
                seen.add(entry.digest)
                self._under_way[entry.length(self.unit)] += 1
                yield picks, entry

    def _judge(
        self, session: Session, variant: tuple[Picks, Entry]
    ) -> tuple[int, Variant | NotJudged | None]:
        picks, entry = variant
        length = entry.length(self.unit)
        # Once a variant of this length has reached the tier, the others must beat it.
        to_beat = _accuracy(self.winner) if length == self._limit else self.tier
        aim = Aim(to_beat, self._may_drop, lambda: length <= self._limit)
        try:
            outcome = keeping("sweep", partial(judge, aim=aim))(session, entry)
        except NotJudged as fault:
            return length, fault
        except Cancelled:
            return length, None
        return length, Variant(self.template.label(picks), outcome)

    def _consider(self, variant: Variant) -> None:
        def merit(each: Variant) -> tuple[int, float, str]:
            entry = each.outcome.entry
            return -entry.length(self.unit), _accuracy(each), entry.source

        if variant.outcome.result.reaches(self.tier):
            self.winner, self.closest = max(self.winner or variant, variant, key=merit), None
        elif variant.outcome.result.accuracy is not None and not self.winner:
            rivals = (self.closest or variant, variant)
            self.closest = max(rivals, key=lambda each: (_accuracy(each), merit(each)))


def check_or_estimate(session: Session, entry: Entry) -> Outcome:
    """A refused text with choices marked in it is a template. A sample gives a sweep's time."""
    outcome = check(session, entry)
    if outcome.result.ok or (template := Template.marked_in(entry.source)) is None:
        return outcome
    variants = template.by_length("chars")
    sample = random.Random(0).sample(variants, min(_SAMPLE, len(variants)))
    with ThreadPoolExecutor(session.width) as pool:
        entries = (_spelt(entry, template, picks) for picks in sample)
        checked = list(pool.map(partial(check, session), entries))
    seconds = statistics.mean(each.seconds or 0 for each in checked)
    seconds += _SECONDS_TO_BUILD / session.machine.capacity
    notes: tuple[str, ...] = ()
    if not any(each.result.ok for each in checked):
        if len(sample) == len(variants):
            return replace(checked[0], notes=(f"All {len(sample)} variants are refused.",))
        notes = (f"All {len(sample)} variants tried are refused: {checked[0].result.message}",)
    result, count = blank_result(session, entry), len(template)
    return Outcome(entry, result, seconds=count * seconds, variants=count, notes=notes)


def _spelt(marked: Entry, template: Template, picks: Picks) -> Entry:
    return entry_from_text(marked.path, template.spell(picks))


def _accuracy(variant: Variant | None) -> float:
    return (variant.outcome.result.accuracy or 0) if variant else 0
