"""Standings of people, in a contest with no git."""

import csv
import io
import json
import shutil
from contextlib import chdir
from datetime import UTC, datetime

import pytest
from made_results import Contest
from play import ROOT, invoke

from dlcg.contest.entry import EXAMPLE
from dlcg.contest.times import parse_time

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def contest(tmp_path):
    return Contest(tmp_path)


def day(number):
    return datetime(2021, 1, number, 12, tzinfo=UTC)


def rows(contest, *arguments, fields=("rank", "author")):
    found = json.loads(contest.leaderboard("--format", "json", *arguments).stdout)
    return [tuple(row[field] for field in fields) for row in found]


def test_an_author_has_one_row_whatever_the_case_and_the_house_has_one_an_entry(contest):
    for name, length in {"Bob/a": 50, "bob/b": 51, "x": 52, "y": 53, "eve/a": 54}.items():
        contest.add(f"{name}.py", length, 35.0)
    assert rows(contest) == [(1, "Bob"), (2, "house"), (3, "house"), (4, "eve")]
    assert rows(contest, "--all")[:2] == [(1, "Bob"), (2, "Bob")]


def test_the_example_takes_no_place_from_a_player(contest):
    contest.add("example.py", EXAMPLE, 35.0)
    assert rows(contest) == [(1, "house")]
    contest.add("bob/a.py", 500, 35.0)
    assert rows(contest) == [(1, "bob")]
    assert rows(contest, "--overall", fields=("author", "points")) == [("bob", 1000)]


def test_equal_lengths_are_listed_by_who_was_first_and_judging_again_keeps_the_time(contest):
    contest.add("zed/a.py", 50, 31.0, time=day(1))
    contest.add("abe/a.py", 50, 39.0, time=day(2))
    contest.add("zed/a.py", 50, 31.0, time=day(3))
    found = rows(contest, fields=("rank", "author", "copy_of"))
    assert found == [(1, "zed", None), (1, "abe", "submissions/zed/a.py")]
    assert rows(contest, "--overall") == [(1, "zed"), (2, "abe")]
    assert "(a copy of submissions/zed/a.py)" in contest.leaderboard().stdout


def test_the_grade_sheet_sums_the_tiers_and_has_everyone(contest):
    contest.add("abe/a.py", 50, 35.0)
    contest.add("bob/a.py", 80, 45.0)
    contest.add("=eve/a.py", 5, None)
    (contest.root / "submissions/idle").mkdir()
    sheet = csv.DictReader(io.StringIO(contest.leaderboard("--overall", "--format", "csv").stdout))
    assert [(row["rank"], row["author"], row["points"], row["chars_40"]) for row in sheet] == [
        ("1", "bob", "1625.0", "80"),
        ("2", "abe", "1000.0", ""),
        ("3", "'=eve", "0.0", ""),
        ("3", "idle", "0.0", ""),
    ]
    for form in ("table", "markdown"):
        assert "1625.00" in contest.leaderboard("--overall", "--format", form).stdout


def test_a_sheet_of_several_courses_keeps_its_tiers_together(contest):
    (contest.root / "rules").mkdir()
    for name in ("mnist", "practice"):
        shutil.copy(ROOT / f"rules/{name}.yaml", contest.root / "rules")
    (contest.root / "submissions/abe").mkdir()
    with chdir(contest.root):
        sheet = invoke("leaderboard", "--overall", "--format", "csv").stdout
    header = sheet.splitlines()[0].split(",")
    assert {"chars_30", "chars_99"} < set(header) and header[-1] == "copy_of"


def test_an_earlier_board_has_the_texts_of_its_time(contest):
    contest.add("abe/a.py", 60, 35.0, time=day(1))
    contest.add("abe/a.py", 50, 35.0, time=day(3))
    boards = [
        rows(contest, "--as-of", when, fields=["chars"])
        for when in ("2020-12-30", "2021-01-02 UTC", "2021-02-01")
    ]
    assert boards == [[], [(60,)], [(50,)]]


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-01 UTC",
        "2027-03-01T23:59:59Z",
        "2027-03-02 0:59:59 +01:00",
        "2027-03-01 18:59:59-0500",
    ],
)
def test_times_as_people_type_them(text):
    assert parse_time(text) == datetime(2027, 3, 1, 23, 59, 59, tzinfo=UTC)
