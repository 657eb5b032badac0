"""A respelling is free, and nothing else is."""

import os
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pytest
from play import LINEAR

from dlcg.contest.contest import Contest
from dlcg.contest.costs import Survey
from dlcg.contest.result import Run
from dlcg.contest.rules import Budget
from dlcg.judging import cache
from dlcg.judging.cache import Cache
from dlcg.judging.machine import Build
from dlcg.judging.runs import Finished, Marks
from dlcg.judging.session import Session

IMPORT = "from torch.nn import*\n"
MODEL = (
    IMPORT + "m=lambda:Sequential(Flatten(),Linear(3072,9),ELU(),Linear(9,9),ELU(),Linear(9,10))"
)
RESPELLINGS = {
    "def": MODEL.replace("m=lambda:", "def m():return "),
    "alias": MODEL.replace("Linear", "L").replace("m=", "L=Linear;m="),
    "lazy": MODEL.replace("Linear(3072,", "LazyLinear(").replace("Linear(9,", "LazyLinear("),
    "nested": MODEL.replace("Linear(9,9),ELU()", "Sequential(Linear(9,9),Sequential(ELU()))"),
    "default": MODEL.replace("ELU()", "ELU(1.)"),
    "loop": IMPORT + "def m():\n s=Sequential(Flatten())\n"
    " for n in 3072,9:s.extend([Linear(n,9),ELU()])\n return s.append(Linear(9,10))",
}
CHANGES = {
    "activation": MODEL.replace("ELU", "SELU", 1),
    "argument": MODEL.replace("ELU()", "ELU(1.01)", 1),
    "bias": MODEL.replace("9,9", "9,9,False"),
    "frozen": MODEL.replace("9,9)", "9,9).requires_grad_(False)"),
    "seed": MODEL.replace("m=", "import torch;torch.manual_seed(5);m="),
    "dropout": MODEL.replace("ELU()", "ELU(),Dropout()", 1),
}
KEPT = Finished(
    Survey(1, 2, 3, 4, 5), Run(0, 50.0, (1.0,), "digest", 1), Marks(50.0), Budget(1, 1, 1)
)


def test_respellings_hit_and_changes_miss(contest):
    first = contest.judge(contest.write("first.py", MODEL))["first"]
    contest.enter(**RESPELLINGS, **CHANGES)
    lines = contest.judge()
    assert {name for name, line in lines.items() if line["cached"]} == set(RESPELLINGS)
    for name in RESPELLINGS:
        assert lines[name]["runs"] == first["runs"]
        assert "from the cache" in lines[name]["message"]


def test_other_rules_miss(contest):
    contest.enter(a=LINEAR)
    first = contest.judge()["a"]
    contest.change_rules("1e-2", "2e-2")
    assert contest.judge()["a"]["runs"][0]["losses"] != first["runs"][0]["losses"]


def test_the_key_covers_the_seed_the_data_and_unless_exact_the_fingerprint(contest, home):
    build = Build(b"", "digest", 0, ())
    with Session(found := Contest.at(contest.root), found.course()) as session:
        keys = [session.cache_key(build, False), session.cache_key(replace(build, seed=1), False)]
        exact = session.cache_key(build, True)
        fingerprint = session.fingerprint
        for field in fingerprint.__struct_fields__:
            other = msgspec.structs.replace(fingerprint, **{field: "other"})
            session._trainer = SimpleNamespace(fingerprint=other)
            keys.append(session.cache_key(build, False))
            assert session.cache_key(build, True) == exact
        session.dataset = replace(session.dataset, digest="other")
        keys.append(session.cache_key(build, False))
        keys += [exact, session.cache_key(build, True)]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("spoil", [lambda _: b"", lambda kept: kept.replace(b"50.0", b"99.0")])
def test_a_damaged_file_is_a_miss(home, spoil):
    Cache().put("key", KEPT)
    assert Cache().get("key") == KEPT
    (home / "runs/other").write_bytes((home / "runs/key").read_bytes())
    (home / "runs/key").write_bytes(spoil((home / "runs/key").read_bytes()))
    assert Cache().get("key") is Cache().get("other") is None


def test_the_least_recently_used_runs_go_first(home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3 * 4096)
    for age, key in enumerate("abc"):
        Cache().put(key, KEPT)
        os.utime(home / "runs" / key, (age, age))
    Cache().get("a")
    Cache().put("d", KEPT)
    assert sorted(file.name for file in (home / "runs").iterdir()) == ["a", "c", "d"]
