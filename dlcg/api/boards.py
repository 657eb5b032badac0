"""Reading boards, which needs none of the judging."""

from datetime import datetime

from dlcg.contest.boards import Boards
from dlcg.contest.contest import USUAL_COURSE, Contest, TestSet, scored_on
from dlcg.contest.course import Course
from dlcg.contest.standings import Board
from dlcg.datasets import own_data_digest


def boards(
    contest: Contest,
    selector: str | None,
    on: TestSet | None = None,
    as_of: datetime | None = None,
    only_official: bool = False,
    everything: bool = False,
) -> list[Board]:
    """A board for the course in play, or for each if none stands out.

    A course's final board takes the place of its validation board once it has a result.
    `everything` asks for both, and for every course.
    """
    reader = Boards(contest)
    read = reader.official if only_official else reader.load

    def board(course: Course) -> Board:
        return read(course, own_data_digest(course), as_of)

    plays_usual = USUAL_COURSE in contest.own_courses or (contest.results / USUAL_COURSE).exists()
    if not (selector or everything) and len(contest.own_courses) > 1 and plays_usual:
        selector = USUAL_COURSE
    found = []
    for course in contest.played(selector):
        if on or not course.on_validation:
            found.append(board(scored_on(course, on)))
            continue
        final = board(course)
        is_begun = bool(final.current or final.left_out)
        found += [final] if is_begun else []
        found += [board(course.on_validation)] if everything or not is_begun else []
    return found
