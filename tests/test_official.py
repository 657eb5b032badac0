"""Official results: none can be forged or lost, and each has the time of its arrival."""

import json
from datetime import UTC, datetime
from unittest import mock

import numpy as np
import pytest
from play import LINEAR, TINY_RULES
from repository import Repository
from test_queue import SLOW

from dlcg.hosting import official

DONE, WAITING = "[]\n", '["1/1"]\n'


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def arrive(repository, day, **sources):
    repository.enter(**{name.replace("_", "/"): source for name, source in sources.items()})
    repository.commit(f"2021-01-{day:02}T12:00Z")


def test_a_result_that_comes_with_a_merge_is_never_official(repository):
    repository.write(".gitignore", "*.json\n")
    repository.commit()
    assert (repository.publish(), repository.publish()) == (1, 0)
    repository.enter(**{"player/net": LINEAR})
    repository.judge()
    assert "net.py (unofficial)" in repository.run("leaderboard").stdout
    repository.git("add", "--force", "--all")
    bot = "user.email=41898282+github-actions[bot]@users.noreply.github.com"
    repository.git("-c", bot, "commit", "-m", "Record the tiny course's official results")
    assert (repository.places(), repository.official("plan")) == (["example.py"], WAITING)


def test_what_is_judged_again(repository):
    repository.enter(wrong="m=0")
    repository.commit()
    repository.publish()
    assert repository.official("plan") == DONE
    assert repository.official("plan", "--again", "submissions/example.py") == WAITING
    with mock.patch.object(official, "judge_versions", lambda: {"dlcg": "newer"}):
        assert repository.publish() == 0
        assert repository.official("plan") == WAITING


@pytest.mark.parametrize(
    ("old", "new", "plan"),
    [
        ("[1, 99]", "[0.5, 2, 99]", DONE),
        ("seconds: 60", "seconds: 600", DONE),
        ("tflop: 0.02", "tflop: 0.01", DONE),
        ("close_call: 0", "close_call: 0\ncounting: bytes\ndescription: New", DONE),
        ("close_call: 0", "close_call: 0\ndeadline: 2999-01-01 UTC", DONE),
        ("close_call: 0", "close_call: 90", WAITING),
        ("memory_gb: 2", "memory_gb: 2, parameters: 9", WAITING),
        ("epochs: 2", "epochs: 1", WAITING),
    ],
)
def test_a_change_of_rules_retrains_only_what_it_must(repository, old, new, plan):
    repository.publish()
    repository.change_rules(old, new)
    assert repository.official("plan") == plan
    assert bool(repository.board()) == (plan == DONE)


def test_a_slow_entry_is_left_for_later_and_fails_nothing(repository):
    repository.change_rules("tflop: 0.02, seconds: 60", "tflop: 999, seconds: 9999")
    repository.enter(a=SLOW)
    repository.commit()
    new = repository.root.with_name("new")
    repository.official("judge", "--minutes", 0.4, new)
    assert repository.official("commit", new) == "Committed 1 new results.\n"
    assert repository.official("plan") == WAITING


def test_the_first_to_arrive_holds_the_record_and_no_contestant_can_set_a_time(repository):
    arrive(repository, 2, zed_net=LINEAR)
    repository.publish()
    repository.propose()
    arrive(repository, 1, abe_net=LINEAR)
    repository.git("switch", "main")
    repository.git("merge", "--ff-only", "pull")
    repository.publish()
    repository.official("judge", "--again", "submissions", new := repository.root.with_name("new"))
    repository.official("commit", new)
    zed, abe = repository.board()
    assert (zed["author"], zed["rank"], zed["time"]) == ("zed", 1, "2021-01-02T12:00:00+00:00")
    assert (abe["rank"], abe["copy_of"], zed["copy_of"]) == (1, "submissions/zed/net.py", None)
    assert (datetime.now(UTC) - datetime.fromisoformat(abe["time"])).total_seconds() < 600


def test_the_final_standings_are_of_the_entries_as_they_stood_at_the_deadline(repository):
    repository.change_rules("seeds:", "deadline: 2021-01-05 23:59 +01:00\nseeds:")
    arrive(repository, 2, abe_net=LINEAR + "###")
    arrive(repository, 4, zed_net=LINEAR + "##")
    (repository.root / "submissions/zed/net.py").unlink()
    arrive(repository, 6, abe_net=LINEAR, eve_net=LINEAR + "#")
    repository.publish()
    repository.clone()
    assert [(row["author"], row["chars"]) for row in repository.board()] == [
        ("zed", 69),
        ("abe", 70),
    ]
    assert repository.run("leaderboard").stdout.count("late: 2021-01-06 12:00 UTC") == 2
    assert repository.places("--as-of", "2021-01-03") == ["abe/net.py"]
    grades = [(row["author"], row["points"]) for row in repository.board("--overall")]
    assert grades == [("zed", 1000), ("abe", 985.71), ("eve", 0)]
    assert repository.site().count('id="tiny/entry/abe/net.py') == 2
    assert "3 of 3 results hold" in repository.run("verify").stdout


@pytest.fixture
def private(tmp_path):
    random = np.random.default_rng(0)
    for part, count in (("train", 200), ("validation", 50), ("test", 70)):
        images = random.integers(0, 256, (count, 8, 8), np.uint8)
        np.savez(tmp_path / f"{part}.npz", images=images, labels=np.arange(count) % 3)
    paths = ", ".join(f"{part}: ../../{part}.npz" for part in ("train", "validation", "test"))
    rules = f"data: {{name: own, {paths}}}\n" + TINY_RULES.partition("\n")[2]
    repository = Repository(tmp_path, rules)
    arrive(repository, 2, abe_net=LINEAR)
    assert "private" not in repository.git("ls-files", "--", "private")
    return repository


def boards_of(site):
    return [name for name in ("tiny", "tiny.validation") if f'id="{name}/entry/abe/net.py"' in site]


def test_a_private_test_set_judged_at_home(private):
    home = private.root
    private.git("push", "origin", "main")
    private.clone()
    private.publish()
    assert boards_of(private.site()) == ["tiny.validation"]
    assert private.board()[0]["validation"] is True
    private.propose()
    private.enter(**{"player/net": LINEAR + "#"})
    done, markdown = private.score()
    assert (done.returncode, "validation set, not the final score" in markdown) == (0, True)

    private.root = home
    private.git("fetch")
    assert private.publish() == 2
    private.clone()
    assert (private.publish(), private.board()[0]["validation"]) == (0, False)
    assert boards_of(private.site()) == ["tiny", "tiny.validation"]


def test_a_private_test_set_in_ci_is_used_only_after_the_deadline(private):
    private.change_rules("seeds:", "deadline: 2999-01-01 UTC\nseeds:")
    private.publish()
    assert boards_of(private.site()) == ["tiny.validation"]
    private.change_rules("2999", "2022")
    private.commit()
    assert private.publish() == 2
    assert boards_of(private.site()) == ["tiny", "tiny.validation"]


def test_verify_finds_each_false_claim(contest):
    claims = {"honest": {}, "length": {"chars": 9}, "tier": {"accuracy": 99.5, "tier": 99}}
    claims["source"] = {"source": LINEAR[:-1] + " )"}
    contest.enter(**dict.fromkeys(claims, LINEAR))
    contest.judge()
    for name, claim in claims.items():
        (file,) = contest.root.glob(f"results/tiny/{name}-*")
        file.write_text(json.dumps(json.loads(file.read_text()) | claim))
    done = contest.run("verify")
    assert done.returncode == 1
    assert "honest.py: holds" in done.stdout
    assert "length.py: DOES NOT HOLD: chars is recorded as 9 but is 67" in done.stdout
    assert "tier.py: DOES NOT HOLD: tier is recorded as 99 but is 1" in done.stdout
    assert "source.py: DOES NOT HOLD: the recorded source is not the entry's" in done.stdout
    assert "1 of 4 results hold" in done.stdout
