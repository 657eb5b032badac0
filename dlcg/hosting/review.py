"""Whether a pull request can be merged unread, and what its reader should know."""

from collections.abc import Iterable, Iterator, Mapping

from dlcg.contest.course import Course
from dlcg.contest.entry import SUBMISSIONS, is_own
from dlcg.contest.result import Result
from dlcg.contest.rules import UNIT_WORDS
from dlcg.contest.standings import Board, player_of
from dlcg.hosting.preview import Notice, Preview, scores_of
from dlcg.hosting.proposal import Proposal
from dlcg.text import counted


def review(
    proposal: Proposal, judged: Mapping[str, list[Result]], contestant: str | None
) -> Preview:
    """`judged` is by course. With no `contestant`, as for a maintainer, nothing is objected to."""
    courses, notices, objections = [], list(_notices(proposal)), list[Notice]()
    if contestant:
        objections += trespasses((file.name for file in proposal.changes), contestant)
    for course in filter(proposal.changes_to, proposal.courses):
        results, before = judged.get(course.name, []), proposal.board(course)
        deleted = [file.name for file in proposal.changes_to(course) if file.deleted]
        after = before.with_results(results, without=deleted)
        if results:
            courses.append(scores_of(before, after, results))
        # Deleting alone is plainly meant. With no test set here, no new text has a score.
        if contestant and results and course.has_its_data:
            objections += [("lost", loss) for loss in _losses(before, after)]
        elif course.has_its_data or not results:
            notices += [("given_up", loss) for loss in _losses(before, after)]
        if contestant and results:
            objections += _too_many(proposal, course, contestant)
    objected = {text for _, text in objections}
    return Preview(courses, objections, [each for each in notices if each[1] not in objected])


def trespasses(names: Iterable[str], contestant: str) -> list[Notice]:
    return [("foreign", name) for name in names if not is_own(name, contestant)]


def _notices(proposal: Proposal) -> Iterator[Notice]:
    entries = {file for course in proposal.courses for file in proposal.changes_to(course)}
    for file in proposal.changes:
        if not file.name.startswith(f"{SUBMISSIONS}/"):
            yield "ignored", file.name
        elif file.deleted:
            yield "deleted", file.name
        elif file not in entries:
            yield "not_an_entry", file.name


def _too_many(proposal: Proposal, course: Course, contestant: str) -> Iterator[Notice]:
    count = sum(is_own(name, contestant) for name in proposal.names_after(course))
    if count > (cap := course.rules.max_entries):
        yield "too_many", f"{count:,} entries for {course.name}, where the limit is {cap:,}"


def _losses(before: Board, after: Board) -> Iterator[str]:
    """Each place whose entry has changed, where its author's best is now longer or later."""
    unit = before.course.rules.counting
    unchanged = {(each.entry, each.source_digest) for each in after.current}
    for tier, places in before.tiers(unit).items():
        now = after.places(tier, unit)
        rows = {player_of(place.result): row for row, place in enumerate(now)}
        for old_row, (_, rank, held) in enumerate(places):
            if (held.entry, held.source_digest) in unchanged or not player_of(held):
                continue
            if (row := rows.get(player_of(held))) is None:
                becomes = "no place"
            elif (length := now[row].result.length(unit)) > held.length(unit):
                becomes = f"rank {now[row].rank} with {length}"
            elif row > old_row:
                becomes = "a place behind an equal that is now the earlier"
            else:
                continue
            yield (
                f"{held.entry} has rank {rank} in tier {tier:g} of {before.course.name} with "
                f"{counted(held.length(unit), UNIT_WORDS[unit])}, and this leaves {becomes}"
            )
