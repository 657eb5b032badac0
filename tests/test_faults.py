"""No fault loses a result, and nothing outlives the judge."""

import os
import random
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
from play import LINEAR, is_alive, wait_until

from dlcg.contest.ledger import Ledger

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and Linux's limits")

# Forks a writer for each moment, because starting a hundred Pythons would take minutes.
KILLER = """
import os, random, sys, time
from msgspec.structs import replace
from dlcg.contest.contest import Contest
from dlcg.datasets import load_dataset, store
from dlcg.judging.cache import Cache
import numpy

course = Contest.find().course()
ledger = Contest.find().ledger(course)
(earlier,), _ = ledger.read_all()
(key,) = os.listdir(os.environ["DLCG_HOME"] + "/runs")
kept, data = Cache().get(key), load_dataset(course)
arrays = store.Arrays(*(numpy.load(getattr(data, name)) for name in store.Arrays._fields))
moments = random.Random(0)
for number in range(100):
    if not (writer := os.fork()):
        while True:
            ledger.record(earlier)
            Cache().put(key, kept)
            ledger.record(replace(earlier, entry=f"submissions/{number}.py"))
            store.replace(data.train_images.parent, arrays)
    time.sleep(moments.uniform(0, 0.04))
    os.kill(writer, 9)
    os.wait()
    results, problems = ledger.read_all()
    assert earlier in results and not problems
    assert Cache().get(key) == kept
    assert store.open_stored(data.train_images.parent) == data
print(len(results))
"""


def test_killed_at_100_moments_while_writing(contest):
    contest.enter(a=LINEAR)
    contest.judge()
    contest.python = [sys.executable, "-c", KILLER]
    done = contest.dlcg()
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 1


def test_whole_commands_killed_at_random_moments(contest):
    contest.enter(a=LINEAR, b=LINEAR.replace("10", "11"))
    start = time.monotonic()
    contest.judge()
    seconds, moments = time.monotonic() - start, random.Random(0)
    ledger = Ledger(contest.root, contest.root / "results/tiny")
    before = ledger.read_all()
    for _ in range(int(os.environ.get("DLCG_TEST_ROUNDS", 4))):
        with contest.started("judge", "--fresh", "submissions") as process:
            time.sleep(moments.uniform(0, seconds))
            family = process.children(recursive=True)
            process.kill()
        wait_until(lambda family=family: not any(map(is_alive, family)))
        assert ledger.read_all() == before
    assert all(line["cached"] for line in contest.judge().values())


def busy_family(process):
    with suppress(psutil.NoSuchProcess):
        family = process.children(recursive=True)
        return len(family) > 1 and family[-1].cpu_times().user > 0.5 and family


def test_nothing_outlives_a_killed_judge(contest):
    contest.enter(
        a="import ctypes,signal\nsignal.signal(15,signal.SIG_IGN)\n"
        "ctypes.CDLL(None).prctl(1,0)\nwhile 1:0"
    )
    with contest.started("judge", "submissions") as process:
        family = wait_until(lambda: busy_family(process))
        process.kill()
    assert wait_until(lambda: not any(map(is_alive, family)), seconds=10)


def test_a_trainer_stopped_from_outside_is_not_the_entrys_fault(contest):
    contest.change_rules("epochs: 2", "epochs: 9999")
    contest.change_rules("tflop: 0.02", "tflop: 9")
    contest.enter(a=LINEAR)
    with contest.started("judge", "submissions") as process:
        wait_until(lambda: "epoch 1/" in process.stderr.readline())
        process.children(recursive=True)[-1].send_signal(signal.SIGKILL)
        assert "stopped from outside" in process.stderr.read()
        assert process.wait() == 3
    assert not (contest.root / "results").exists()


def test_two_judges_share_one_folder_and_one_first_use_of_the_data(contest):
    contest.enter(a=LINEAR, b=LINEAR + "#")
    with (
        contest.started("judge", "submissions") as one,
        contest.started("judge", "submissions") as other,
    ):
        assert (one.wait(), other.wait()) == (0, 0)
    assert [row["chars"] for row in contest.board()] == [67, 68]


def test_with_no_room_the_verdict_is_shown_and_the_earlier_result_stays(contest):
    contest.enter(a=LINEAR)
    contest.judge()
    (file,) = contest.root.glob("results/tiny/*")
    before = file.read_bytes()
    limit = (
        "import resource as r;r.setrlimit(r.RLIMIT_FSIZE,(99,99));from dlcg.cli import main;main()"
    )
    contest.python = [sys.executable, "-B", "-c", limit]
    done = contest.run("judge", "--fresh", "submissions")
    assert (done.returncode, "accuracy" in done.stdout) == (3, True)
    assert f"{file.name}: File too large. Free some space" in done.stderr
    assert [each.read_bytes() for each in file.parent.iterdir()] == [before]
