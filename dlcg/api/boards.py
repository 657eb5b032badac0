"""Reading a board, which needs none of the judging."""

from dlcg.contest.contest import Contest
from dlcg.contest.course import Course
from dlcg.contest.standings import Board, load_board
from dlcg.datasets import own_data_digest


def board(contest: Contest, course: Course) -> Board:
    return load_board(course, contest.ledger(course), own_data_digest(course))
