"""Keeping results: none is lost, none is misread, and none is ranked once it is stale."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from made_results import Contest
from play import load_course

from dlcg.contest.entry import author_of
from dlcg.contest.ledger import Ledger, read_result
from dlcg.errors import JudgeFault

STORED = sorted((Path(__file__).parent / "stored").glob("*.json"))

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def contest(tmp_path):
    return Contest(tmp_path / "contest")


def file_of(contest, result):
    return contest.ledger.result_file(result.entry)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_a_stored_result_still_reads_with_every_field(path):
    stored = msgspec.json.decode(path.read_bytes())
    assert stored.items() <= msgspec.json.decode(msgspec.json.encode(read_result(path))).items()


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_stored_rules_keep_the_digest_that_their_results_name(path):
    course = load_course(str(path.with_name("format-1.yaml")))
    assert read_result(path).rules_digest == course.digest


def test_a_result_holds_in_a_clone_with_other_line_ends(contest, tmp_path):
    result = contest.add("a.py", "a=1\nm=a\n", 35.0)
    clone = Contest(contest.root.rename(tmp_path / "clone"))
    (clone.root / result.entry).write_bytes(b"a=1\r\nm=a\r\n")
    (stored := file_of(clone, result)).write_bytes(stored.read_bytes().replace(b"\n", b"\r\n"))
    assert clone.board().current == [result]


def test_a_result_is_stale_while_its_entry_is_changed_or_gone(contest):
    result = contest.add("a.py", "m=1", 35.0)
    entry = contest.root / result.entry
    entry.write_text("m=2")
    assert contest.board().stale == [(result, "the entry has changed")]
    assert contest.board().record(30) is None
    entry.unlink()
    assert contest.board().stale == [(result, "the entry is gone")]
    entry.write_text("m=1")
    assert contest.board().record(30) == 3


def test_a_changed_rule_makes_a_result_stale_and_changed_wording_does_not(tmp_path):
    course, text = tmp_path / "own.yaml", load_course("classic").path.read_text()
    course.write_text(text)
    result = Contest(tmp_path, str(course)).add("a.py", 50, 35.0)
    course.write_text("# A comment.\n" + text.replace("description: ", "description: New. "))
    assert Contest(tmp_path, str(course)).board().current == [result]
    course.write_text(text.replace("epochs: 5", "epochs: 6"))
    assert Contest(tmp_path, str(course)).board().stale == [(result, "the rules have changed")]


def test_other_data_makes_a_result_stale_and_absent_data_does_not(contest):
    result = contest.add("a.py", 50, 35.0, data_digest="old")
    assert contest.board("new").stale == [(result, "the data has changed")]
    assert contest.board("old").current == contest.board(None).current == [result]


def test_equal_lengths_share_a_rank_and_are_listed_by_accuracy(contest):
    for name, length, accuracy in [("a", 50, 31.0), ("b", 50, 33.0), ("c", 51, 39.0)]:
        contest.add(f"{name}.py", length, accuracy)
    places = contest.board().places(30, "chars")
    assert [(each.rank, each.result.accuracy) for each in places] == [(1, 33), (1, 31), (3, 39)]


def test_the_frontier_holds_what_nothing_beats_on_both_length_and_accuracy(contest):
    for length, accuracy in [(40, 20.0), (50, 31.0), (50, 33.0), (60, 33.0), (70, 45.0)]:
        contest.add(f"{length}-{accuracy}.py", length, accuracy)
    contest.add("broken.py", 5, None)
    frontier = contest.board().frontier("chars")
    assert [(each.chars, each.accuracy) for each in frontier] == [(40, 20), (50, 33), (70, 45)]


def test_similar_names_keep_their_own_results_on_any_file_system(contest):
    names = ["a/net.py", "b/net.py", "a-net.py", "a net.py", "A net.py", "á net.py", "日.py"]
    results = [contest.add(name, 50, 35.0) for name in [*names, "n" * 250 + ".py"]]
    files = {path.name.lower() for path in contest.ledger.folder.iterdir()}
    assert len(files) == len(contest.board().current) == len(results)
    assert all(name.isascii() and len(name) < 100 for name in files)


def test_a_name_that_is_not_utf8_is_ranked(contest):
    try:
        result = contest.add(os.fsdecode(b"caf\xe9.py"), 50, 35.0)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert result.entry == "submissions/caf%E9.py"
    assert contest.board().current == [result]


@pytest.mark.parametrize(
    ("name", "author"),
    [
        ("submissions/your-name/a.py", "your-name"),
        ("submissions/your-name/old/a.py", "your-name"),
        ("submissions/a.py", "house"),
        ("elsewhere/your-name/a.py", "house"),
    ],
)
def test_the_author_is_the_folder_inside_submissions(name, author):
    assert author_of(name) == author


@pytest.mark.parametrize("name", ["0.json", "z.json"])
def test_a_copied_result_file_is_named_and_ranks_nothing(contest, name):
    shutil.copy(file_of(contest, contest.add("a.py", 50, 45.0)), contest.ledger.folder / name)
    latest = contest.add("a.py", 50, 35.0)
    board = contest.board()
    assert board.current == [latest]
    assert f"{name} is a second result" in board.problems[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> theirs\n", "has merge markers"),
        (b"", "is damaged"),
        (b"\xff\xfe", "is damaged"),
        (b'{"format": 1}', "is damaged"),
    ],
)
def test_a_damaged_file_is_named_and_only_a_good_result_replaces_it(contest, content, cause):
    other, result = contest.add("other.py", 60, 35.0), contest.add("a.py", 50, 35.0)
    file_of(contest, result).write_bytes(content)
    assert contest.board().current == [other]
    assert f"{file_of(contest, result)} {cause}" in contest.board().problems[0]
    assert not contest.ledger.record(contest.result("a.py", 50, None))
    assert file_of(contest, result).read_bytes() == content
    assert contest.ledger.record(result)
    assert contest.board().problems == []


def test_a_newer_format_is_never_overwritten(contest):
    result = contest.add("a.py", 50, 35.0)
    file_of(contest, result).write_text('{"format": 99}')
    with pytest.raises(JudgeFault, match="Upgrade dlcg"):
        contest.ledger.record(result)
    assert file_of(contest, result).read_text() == '{"format": 99}'
    assert "newer dlcg" in contest.board().problems[0]


def test_a_failure_replaces_a_good_result_only_for_another_source(contest):
    good = contest.add("a.py", 50, 35.0)
    assert not contest.ledger.record(contest.result("a.py", 50, None))
    assert contest.board().current == [good]
    failure = contest.add("a.py", 49, None)
    assert contest.board().current == [failure]


@pytest.mark.parametrize("changed", [{"rules_digest": "new"}, {"versions": {"dlcg": "9"}}], ids=str)
def test_a_failure_under_other_rules_or_another_judge_replaces_a_good_result(contest, changed):
    contest.add("a.py", 50, 35.0)
    failure = contest.add("a.py", 50, None, **changed)
    assert contest.ledger.read_all() == ([failure], [])


def test_writers_at_the_same_time_lose_nothing(contest):
    good = [contest.result(f"{number}.py", 50, 35.0) for number in range(8)]
    failed = [contest.result(f"{number}.py", 50, None) for number in range(8)]

    def record_and_read(result):
        ledger = Ledger(contest.root, contest.root / "results/classic")
        ledger.record(result)
        return ledger.read_all()[1]

    racing = [result for pair in zip(good, failed, strict=True) for result in pair]
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(record_and_read, racing))
    assert contest.ledger.read_all() == (good, [])


@pytest.mark.parametrize(("call", "code"), [("fsync", errno.ENOSPC), ("replace", errno.EROFS)])
def test_a_full_or_read_only_disk_is_named_and_the_earlier_result_stays(
    contest, monkeypatch, call, code
):
    earlier = contest.add("a.py", 50, 35.0)

    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, call, fail)
    with pytest.raises(JudgeFault, match="Free some space or make the folder writable") as caught:
        contest.add("a.py", 50, 36.0)
    assert f"{file_of(contest, earlier)}: {os.strerror(code)}" in str(caught.value)
    assert list(contest.ledger.folder.iterdir()) == [file_of(contest, earlier)]
    assert contest.board().current == [earlier]


def test_results_copied_out_of_a_contest_keep_their_names(contest, tmp_path):
    result = contest.add("a.py", 70, 35.0)
    (contest.root / "results").rename(tmp_path / "copy")
    ledger = Ledger(contest.root, tmp_path / "copy/classic")
    assert ledger.name_of(contest.root / "submissions/a.py") == result.entry
