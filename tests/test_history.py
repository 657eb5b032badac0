"""No attempt is lost."""

import json
import re
import shutil
import sqlite3
import stat
from contextlib import closing

from play import LINEAR, ROOT, wait_until

LATIN = b"#coding:l1\n" + LINEAR.encode() + b"#\xe9\n"


def test_every_kind_of_attempt_is_listed_and_given_back(contest):
    contest.enter(a=LATIN, b="m=(")
    contest.judge()
    contest.judge("--runs", 2, "submissions/a.py")
    contest.run("sweep", contest.write("t.py", LINEAR.replace("10", "{{9|10}}")), "--tier", 1)
    contest.run("check", "submissions")
    kept = contest.history()
    assert sorted((each["how"], each["verdict"], each["seeds"]) for each in kept) == [
        ("judge", "ok", 1),
        ("judge", "syntax_error", 0),
        ("runs", "ok", 2),
        ("sweep", "ok", 1),
        ("sweep", "too_few_outputs", 0),
    ]
    assert contest.dlcg("history", 3).stdout_bytes == LATIN
    assert re.search(r"best on tiny:\s+Tier.*\n +1 +[45] +67 ", contest.dlcg("history").stdout)
    assert contest.history("--rules", "classic") == []
    assert "no attempt 6" in contest.dlcg("history", 6).stderr
    assert stat.S_IMODE((contest.home / "history.sqlite").stat().st_mode) == 0o600


def test_a_close_call_that_was_not_settled_is_not_the_best_of_its_tier(contest):
    contest.enter(a=LINEAR)
    accuracy = contest.judge("--runs", 1, "submissions")["a"]["accuracy"]
    contest.change_rules("[1, 99]", f"[1, {int(accuracy)}]")
    contest.change_rules("close_call: 0", "close_call: 2")
    contest.judge("--runs", 1, "submissions")
    assert len(contest.dlcg("history").stdout.split("The best")[1].split("67  ")) == 3


def test_a_record_that_a_save_replaces_can_be_had_back(contest):
    contest.enter(a=LINEAR)
    with contest.started("judge", "--json", "--watch", "submissions/a.py") as process:
        assert json.loads(process.stdout.readline())["recorded"]
        contest.enter(a="while 1:0")
        wait_until(lambda: len(process.children(recursive=True)) > 1)
        contest.enter(a=LINEAR + "#")
        (note,) = json.loads(process.stdout.readline())["notes"]
    assert "tier 1 in 67 characters" in note
    assert "`dlcg history 1 > submissions/a.py`" in note
    assert contest.dlcg("history", 1).stdout == LINEAR + "\n"
    assert [(each["verdict"], each["source"]) for each in contest.history()][1] == (
        "unfinished",
        "while 1:0",
    )


def test_a_replaced_result_from_another_machine_is_kept_too(contest):
    contest.enter(a=LINEAR + "#")
    contest.judge()
    contest.enter(a=LINEAR)
    assert contest.judge()["a"]["notes"] == []
    (contest.home / "history.sqlite").unlink()
    contest.enter(a="m=(")
    number = re.search(r"dlcg history (\d+)", contest.run("judge", "submissions").stdout)[1]
    assert contest.dlcg("history", number).stdout == LINEAR + "\n"


def test_a_history_that_cannot_be_used_costs_no_verdict_and_is_left_alone(contest):
    contest.enter(a=LINEAR)
    contest.judge()
    file = contest.home / "history.sqlite"
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    for content, cause in ((file.read_bytes(), "newer dlcg"), (b"damaged" * 99, "move it away")):
        file.write_bytes(content)
        line = contest.judge()["a"]
        assert (line["recorded"], cause in line["notes"][0]) == (True, True)
        done = contest.dlcg("history")
        assert (done.returncode, cause in done.stderr, file.read_bytes()) == (3, True, content)


def test_a_stored_history_still_opens(contest):
    shutil.copy(ROOT / "tests/stored/history-1.sqlite", contest.home / "history.sqlite")
    assert [each["verdict"] for each in contest.history()] == ["ok", "syntax_error"]
    assert contest.dlcg("history", 1).stdout == LINEAR + "\n"
    assert "The best on practice" in contest.dlcg("history").stdout
