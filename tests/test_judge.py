"""`dlcg judge` and `dlcg check`, from the command line."""

import json
import os
import pty
import signal
import statistics
import subprocess
from contextlib import suppress

import pytest
from play import LINEAR, ROOT, invoke, is_alive, wait_until

from dlcg.contest.ledger import read_result

IMPORT = "from torch.nn import*\n"
CONV = IMPORT + "m=lambda:Sequential(Conv2d(3,9,3),ReLU(),Dropout(.1),Flatten(),LazyLinear(10))"
ENDLESS = "while 1:0"
# Reads the labels off its few parameters' last step, and learns from them in a large buffer.
HOARDING = """import torch
class m(torch.nn.Module):
 def __init__(s):
  super().__init__();s.p=torch.nn.Parameter(torch.zeros(10));s.w=torch.zeros(3072,10)
 def forward(s,x):
  x=x.flatten(1)
  if s.training:s.w+=x.mean(0)[:,None]*s.p.detach()
  return x@s.w.clone()+s.p
"""


def test_a_verdict_its_result_and_its_place_on_the_board(contest):
    contest.enter(short=LINEAR, long=LINEAR + "###", wrong=IMPORT + "m=lambda:Linear(784,10)")
    contest.judge("submissions/short.py")
    done = contest.run("judge", "--fresh", "submissions/long.py", "submissions/wrong.py")
    assert done.returncode == 1
    assert "on tiny (practice: generated images), 70 characters, 70 bytes" in done.stdout
    assert "tier 1: 3 characters behind the record" in done.stdout
    assert "wrong.py:2:10: shape_error" in done.stdout
    assert "m=lambda:Linear(784,10)\n             ^" in done.stdout
    assert "training, about" in done.stderr
    assert "epoch 2/2, loss" in done.stderr
    assert [(row["rank"], row["chars"]) for row in contest.board()] == [(1, 67), (2, 70)]
    result = read_result(next(contest.root.glob("results/tiny/short-*.json")))
    assert (result.source, result.sandbox != "none") == (LINEAR, True)
    assert [(run.seed, len(run.losses)) for run in result.runs] == [(0, 2)]


def test_a_terminal_gets_a_bar(contest):
    contest.enter(a=LINEAR)
    ours, theirs = pty.openpty()
    command = [*contest.python, "judge", "--rules", "tiny", "submissions"]
    environment = contest.environment | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, cwd=contest.root, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 9999):
                shown += chunk
    assert "━" in shown.decode()
    assert "accuracy" in shown.decode()


def test_check_needs_no_data_and_records_nothing(contest):
    contest.enter(a=LINEAR)
    done = contest.dlcg("check", "--rules", "classic", "submissions")
    words = " ".join(done.stdout.split())
    assert done.returncode == 0
    assert "[100, 10] 30,730" in words
    assert "of 350 TFLOP; about" in words
    assert "30 open open 67" in words
    assert not (contest.home / "data").exists()
    assert not (contest.root / "results").exists()


def test_a_close_call_takes_the_median_and_runs_records_nothing(contest):
    contest.enter(a=LINEAR)
    asked = contest.judge("--runs", 4, "submissions")["a"]
    assert [run["seed"] for run in asked["runs"]] == [0, 1, 2, 3]
    assert not (contest.root / "results").exists()
    contest.change_rules("close_call: 0", "close_call: 50")
    line = contest.judge()["a"]
    assert line["runs"] == asked["runs"][:3]
    assert len({run["blueprint_digest"] for run in line["runs"]}) == 3
    assert line["accuracy"] == statistics.median(run["accuracy"] for run in line["runs"])


def test_a_score_is_the_same_alone_and_in_company_and_equal_models_train_once(contest):
    contest.enter(a=CONV, twin=CONV + "#", b=LINEAR, c=CONV.replace("9", "8"))
    alone = contest.judge("submissions/a.py")["a"]
    together = contest.judge("--fresh", "submissions")
    assert together["a"]["runs"] == together["twin"]["runs"] == alone["runs"]
    assert sum(not line["cached"] for line in together.values()) == 3


def test_ctrl_c_stops_everything_and_finished_runs_are_not_repeated(contest):
    contest.enter(a=LINEAR, z=ENDLESS)
    with contest.started("judge", "--json", "submissions") as process:
        assert json.loads(process.stdout.readline())["verdict"] == "ok"
        family = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
        assert "Traceback" not in process.stderr.read()
    wait_until(lambda: not any(map(is_alive, family)))
    assert len(list(contest.root.glob("results/tiny/*"))) == 1
    assert contest.judge("submissions/a.py")["a"]["cached"]


def test_watch_answers_each_save_and_drops_an_outdated_one(contest):
    contest.enter(a=LINEAR)
    with contest.started("judge", "--json", "--watch", "submissions/a.py") as process:

        def after_saving(source):
            # As editors save: a new file takes the old one's name.
            contest.write("draft", source).replace(contest.root / "submissions/a.py")
            return json.loads(process.stdout.readline())

        assert not json.loads(process.stdout.readline())["cached"]
        assert after_saving(LINEAR + "#")["cached"]
        assert after_saving("m=(")["verdict"] == "syntax_error"
        contest.enter(a=ENDLESS)
        wait_until(lambda: len(process.children(recursive=True)) > 1)
        assert after_saving(LINEAR + "##")["chars"] == 69
    assert [row["chars"] for row in contest.board()] == [69]


def test_the_limits_of_a_course(contest):
    contest.change_rules("seconds: 60", "seconds: 3, parameters: 500")
    contest.change_rules("tflop: 0.02", "tflop: 9999")
    contest.change_rules("epochs: 2", "epochs: 10000")
    small = "AvgPool2d(16),Flatten(),LazyLinear(10)"
    contest.enter(endless=ENDLESS, large=LINEAR, slow=f"{IMPORT}m=Sequential({small}).cpu")
    contest.enter(asleep="import time;time.sleep(999)", hoarding=HOARDING)
    assert {name: line["verdict"] for name, line in contest.judge().items()} == {
        "asleep": "out_of_time",
        "hoarding": "too_many_parameters",
        "endless": "out_of_time",
        "large": "too_many_parameters",
        "slow": "out_of_time",
    }


def test_a_course_may_allow_another_package(contest):
    contest.change_rules("seeds:", "imports: [torch, yaml]\nseeds:")
    contest.enter(allowed=f"import yaml\n{LINEAR}", not_allowed=f"import numpy\n{LINEAR}")
    lines = contest.judge(command="check")
    assert (lines["allowed"]["verdict"], lines["not_allowed"]["verdict"]) == (
        "ok",
        "forbidden_import",
    )


def test_better_models_score_higher_on_practice(contest):
    entries = [ROOT / f"submissions/{name}.py" for name in ("linear", "conv9")]
    done = contest.dlcg("judge", "--rules", "practice", "--runs", 1, "--json", *entries)
    scores = {line["chars"]: line["accuracy"] for line in map(json.loads, done.stdout.splitlines())}
    assert 30 < scores[67] < scores[88] - 10 < 85


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["judge"], "Give either PATH"),
        (["judge", "nowhere.py"], "No such file or folder: nowhere.py"),
        (["judge", "--watch", "a.py", "b.py"], "--watch takes one file"),
        (["check", ROOT / "rules"], "no .py entry"),
    ],
)
def test_wrong_usage(arguments, cause):
    done = invoke(*arguments)
    assert (done.exit_code, cause in done.stderr) == (2, True)


def test_asking_for_a_missing_gpu(contest):
    contest.enter(a=LINEAR)
    done = contest.run("judge", "--device", "cuda", "submissions")
    assert (done.returncode, "finds no GPU" in done.stderr) == (2, True)
