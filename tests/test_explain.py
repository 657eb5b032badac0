"""Seeing why an entry scored as it did."""

import json
import statistics

import numpy as np
import pytest
from play import LINEAR

IMPORT = "from torch.nn import*\n"
DROPOUT = IMPORT + "m=Sequential(Conv2d(3,4,5,4),Dropout(),{}Flatten(),LazyLinear(10)).to"


@pytest.mark.parametrize("layer", ["", "GroupNorm(2,4),"], ids=["kernels", "torch"])
def test_accuracy_by_epoch_and_class_leaves_the_run_as_it_is(contest, layer):
    contest.enter(a=DROPOUT.format(layer))
    plain = contest.judge()["a"]
    assert plain["by_epoch"] is plain["by_class"] is plain["printed"] is None
    shown = contest.judge("--explain", "submissions")["a"]
    assert shown["runs"] == plain["runs"]
    assert statistics.mean(shown["by_class"].values()) == pytest.approx(plain["accuracy"])
    assert contest.judge("--explain", "submissions")["a"]["cached"]
    contest.change_rules("epochs: 2", "epochs: 1")
    assert shown["by_epoch"] == [contest.judge()["a"]["accuracy"], plain["accuracy"]]


def test_a_private_test_set_gives_away_only_the_score(contest):
    for seed, name in enumerate(("train", "test")):
        images = np.random.default_rng(seed).integers(256, size=(40, 4, 4), dtype=np.uint8)
        np.savez(contest.root / "rules" / name, images=images, labels=np.arange(40) % 10)
    own = "own, train: train.npz, test: test.npz"
    contest.change_rules("practice, train_size: 250, test_size: 130", own)
    contest.enter(a=LINEAR)
    line = contest.judge("--explain", "submissions")["a"]
    assert line["by_epoch"] is line["by_class"] is None
    assert "The test set is private" in contest.run("judge", "--explain", "submissions").stdout
    (cached,) = (contest.home / "runs").iterdir()
    assert b'"by_class":[]' in cached.read_bytes()


def test_what_an_entry_prints_is_shown_once_as_text_and_within_a_limit(contest):
    forward = "\nclass m(Sequential):\n def forward(s,x):print(x.shape);return x.flatten(1)"
    contest.enter(a=IMPORT + "print('\\x1b[2J')" + forward, b="print('x'*10**6);1/0")
    lines = contest.judge("--explain", "submissions", command="check")
    assert lines["a"]["printed"] == "\x1b[2J\ntorch.Size([100, 3, 32, 32])\n"
    assert lines["b"]["printed"] == "x" * 10_000
    assert "    \\x1b[2J\n" in contest.run("check", "--explain", "submissions/a.py").stdout


def test_each_layer_has_its_share_of_the_cost_even_over_budget(contest):
    wide = LINEAR.replace("Flatten", "Conv2d(3,99,1),Conv2d(99,99,3),Conv2d(99,33,3,1,1),Flatten")
    contest.enter(wide=wide, small=LINEAR)
    lines = contest.judge(command="check")
    assert (lines["wide"]["verdict"], lines["small"]["verdict"]) == ("over_budget", "ok")
    assert lines["wide"]["shares"][1:3] == pytest.approx([0.75, 0.25], abs=0.01)
    assert lines["small"]["shares"][1] > 0.9
    for command in ("check", "judge"):
        assert "[100, 99, 30, 30]" in contest.run(command, "submissions/wide.py").stdout


def test_check_knows_a_model_from_the_board_or_the_history(contest):
    def same_as(source):
        return json.loads(contest.run("check", "--json", "-", input=source).stdout)["same_as"]

    assert same_as(LINEAR) is None
    contest.run("judge", "-", input=LINEAR)
    assert same_as(LINEAR + "#").startswith("attempt 1 (67 chars, ")
    contest.enter(a=LINEAR)
    contest.judge()
    assert same_as(LINEAR + "#").startswith("submissions/a.py (67 chars, ")
    assert same_as(LINEAR.replace("10", "11")) is None


def test_runs_give_the_spread_and_how_many_seeds_pass(contest):
    contest.enter(a=LINEAR)
    line = contest.judge("--runs", 5, "submissions")["a"]
    accuracies = sorted(run["accuracy"] for run in line["runs"])
    assert line["spread"] == statistics.stdev(accuracies)
    tier = round(accuracies[3] - 0.01, 2)
    contest.change_rules("[1, 99]", f"[1, {tier}]")
    passing = sum(each >= tier for each in accuracies)
    words = contest.run("judge", "--runs", 5, "submissions").stdout
    assert f"{passing} of 5 seeds reach tier {tier:g}; from {accuracies[0]:.2f} to" in words
    assert "would hold" in words


def test_plain_text_is_told_where_it_stands_on_both_boards(contest):
    contest.write("submissions/packed.py", contest.run("pack", "-", input=LINEAR).stdout)
    contest.judge()
    contest.enter(a=LINEAR)
    assert contest.judge("submissions/a.py")["a"]["standings"] == {
        "chars": "tier 1: 8 characters behind the record, in rank 2",
        "bytes": "tier 1: holds the record by 60 bytes",
    }
    lines = contest.judge("--by", "bytes", "submissions")
    assert lines["packed"]["standings"] == {
        "bytes": "tier 1: 60 bytes behind the record, in rank 2"
    }
    assert contest.judge("--by", "bytes", "submissions", command="check")["a"]["records"]["1"] == 67
