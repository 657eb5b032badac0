"""Whether a result still holds when the rules have changed, and what its score then is."""

import statistics

from msgspec.structs import replace

from dlcg.contest.course import Course
from dlcg.contest.result import Result, Terms
from dlcg.contest.verdicts import Verdict

_RULES_CHANGED = "the rules have changed"
_ABOUT_THE_BUDGET = (
    *(Verdict.OVER_BUDGET, Verdict.TOO_MANY_PARAMETERS),
    *(Verdict.OUT_OF_TIME, Verdict.OUT_OF_MEMORY),
)


def under(course: Course, result: Result, data_digest: str | None = None) -> Result | str:
    """The result as the course scores it today, or else why it is stale."""
    rules, terms = course.rules, result.terms
    same_rules = result.rules_digest in course.digests
    if not same_rules and not (terms and terms.training_digest == course.training_digest):
        return _RULES_CHANGED
    if data_digest and result.data_digest not in (None, data_digest):
        return "the data has changed"
    if same_rules or not terms:
        return result
    if not result.ok or not result.runs:
        return result if terms.budget in (None, rules.budget) else _RULES_CHANGED
    if terms.budget and not rules.budget.allows(terms.budget):
        return "the budget is tighter"
    needed = rules.runs_needed(result.runs[0].accuracy)
    if len(result.runs) < needed:
        return "it is a close call now, and needs more seeds"
    accuracy = statistics.median_low(run.accuracy for run in result.runs[:needed])
    return replace(
        result, accuracy=accuracy, tier=rules.tier_of(accuracy), runs=result.runs[:needed]
    )


def terms_of_refusal(course: Course, verdict: Verdict, was_surveyed: bool) -> Terms:
    """Once a model has been surveyed, a tighter budget could give it another verdict."""
    matters = was_surveyed or verdict in _ABOUT_THE_BUDGET
    return Terms(course.training_digest, course.rules.budget if matters else None)


def with_terms(result: Result, course: Course) -> Result:
    """A result of an earlier format has no terms. The rules that it was judged under give them."""
    if result.terms or result.rules_digest not in course.digests:
        return result
    return replace(result, terms=Terms(course.training_digest, course.rules.budget))
