"""A contest made by `dlcg init`, from a pull request to the site, on real git repositories."""

import json
import re
import subprocess
import tomllib
from importlib import metadata
from unittest import mock

import pytest
import yaml
from play import LINEAR, Contest, invoke
from test_queue import SLOW

from dlcg.contest import contest as contests
from dlcg.hosting import official
from dlcg.hosting.official import shards

WHO = ["-c", "user.name=player", "-c", "user.email=player@example.com"]


class Repository(Contest):
    def __init__(self, folder):
        super().__init__(folder)
        course, self.root = self.root / "rules/tiny.yaml", folder / "my contest"
        assert invoke("init", self.root, "--rules", course).exit_code == 0
        self.git("init", "-b", "main")
        self.commit()

    def git(self, *arguments):
        command = ["git", "-C", self.root, *WHO, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")

    def official(self, *arguments):
        done = self.dlcg("official", *arguments, "--rules", "tiny")
        assert done.returncode == 0, done.stderr
        return done.stdout

    def publish(self):
        """The Publish workflow's steps."""
        new = self.root.with_name(f"new-{self.git('rev-parse', 'HEAD')}")
        for shard in json.loads(self.official("plan")):
            self.official("judge", "--shard", shard, new)
        self.official("commit", new)

    def score(self):
        """The Score workflow's steps, on the merge commit that GitHub would make."""
        self.commit()
        self.git("switch", "--detach", "main")
        self.git("merge", "--no-ff", "pull", "--message", "Merge")
        merge = self.git("rev-parse", "HEAD")
        self.git("switch", "--detach", "HEAD^1")
        report = self.root.with_name("report.json")
        self.environment["GITHUB_ACTIONS"] = self._as_made[0]["GITHUB_ACTIONS"] = "true"
        arguments = ["--changed-since", "HEAD", "--head", merge, "--author", "Player"]
        done = self.run("judge", *arguments, "--report", report)
        assert report.exists(), done.stderr
        self.git("switch", "main")
        return done, invoke("report", report).stdout


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def test_from_pull_request_to_site(repository):
    repository.enter(**{"rival/net": LINEAR + "##", "player/old": LINEAR + "###"})
    repository.commit()
    repository.publish()
    assert repository.official("plan") == "[]\n"
    before = {row["entry"]: row for row in repository.board()}

    repository.git("switch", "--create", "pull")
    repository.git("mv", "submissions/player/old.py", "submissions/player/new.py")
    odd = "player/$(x) `y` @z|é"
    repository.enter(**{odd: LINEAR.replace("lambda:", "") + ".cpu", "player/bad": "m=(\n"})
    repository.enter(**{"rival/net": LINEAR + "#########"})
    (repository.root / "submissions/player/link.py").symlink_to("../rival/net.py")
    repository.change_rules("[1, 99]", "[2, 99]")
    repository.write("dlcg/__main__.py", "raise SystemExit")
    (example,) = repository.root.glob("results/tiny/example-*")
    example.write_text(json.dumps(json.loads(example.read_text()) | {"accuracy": 100, "tier": 99}))
    done, markdown = repository.score()
    assert done.returncode == 1
    assert "::error file=submissions/player/bad.py,line=1,col=3,title=syntax_error::" in done.stderr
    table, foreign, ignored, deleted = re.split("Outside the|Not entries|Deleted or", markdown)
    assert "| 1 | 1 | **New record** in tier 1 |" in next(r for r in table.split("\n") if "@z" in r)
    assert "symbolic link" in table
    assert "submissions/rival/net.py" in foreign
    assert all(name in ignored for name in ("rules/tiny.yaml", "dlcg/__main__.py", example.name))
    assert "submissions/player/old.py" in deleted
    assert repository.git("status", "--porcelain") == ""

    repository.git("merge", "--no-ff", "pull", "--message", "Merge")
    repository.change_rules("[2, 99]", "[1, 99]")
    repository.commit()
    repository.publish()
    board = repository.board()
    assert [(row["author"], row["tier"]) for row in board if row["rank"] == 1] == [("player", 1)]
    assert len(board) == 4
    name = "submissions/example.py"
    assert [row["accuracy"] for row in board if row["entry"] == name] == [before[name]["accuracy"]]
    assert repository.git("status", "--porcelain") == ""
    assert "$(x) `y` @z|é.py" in repository.run("leaderboard", "--format", "html").stdout


def test_a_pull_request_with_no_entry_passes(repository):
    repository.git("switch", "--create", "pull")
    repository.write("README.md", "Better")
    done, markdown = repository.score()
    assert (done.returncode, "nothing to score" in markdown) == (0, True)


def test_a_made_up_result_is_never_official(repository):
    repository.judge()
    repository.commit()
    assert repository.official("plan") == '["1/1"]\n'
    repository.official("commit", repository.root.with_name("nothing"))
    assert repository.board() == []


def test_what_is_judged_again(repository):
    repository.enter(wrong="m=0")
    repository.commit()
    repository.publish()
    contest = contests.Contest.at(repository.root)

    def waiting(*again):
        return [file.name for file in official.backlog(contest, contest.course(), again)]

    assert (waiting(), waiting(repository.root / "submissions/example.py")) == ([], ["example.py"])
    with mock.patch.object(official, "judge_versions", lambda: {"dlcg": "newer"}):
        assert waiting() == ["wrong.py"]
    next(repository.root.glob("results/tiny/example-*")).unlink()
    repository.commit()
    assert waiting() == ["example.py"]


def test_a_slow_entry_is_left_for_later_and_fails_nothing(repository):
    repository.change_rules("tflop: 0.02, seconds: 60", "tflop: 999, seconds: 9999")
    repository.enter(a=SLOW)
    repository.commit()
    new = repository.root.with_name("new")
    repository.official("judge", "--minutes", 0.4, new)
    assert repository.official("commit", new) == "Committed 1 new results.\n"
    assert repository.official("plan") == '["1/1"]\n'


def test_init_pins_what_decides_a_score(repository):
    needs = tomllib.loads((repository.root / ".judge/pyproject.toml").read_text())
    torch_needs = [need for need in needs["project"]["dependencies"] if re.match(r"torch\W", need)]
    assert torch_needs == [f"torch=={metadata.version('torch').partition('+')[0]}"]
    assert f"numpy=={metadata.version('numpy')}" in needs["project"]["dependencies"]


def test_a_backlog_splits_into_shards():
    assert (shards(0), shards(5), len(shards(9999))) == ([], ["1/2", "2/2"], 20)


def test_init_names_the_course_and_overwrites_nothing(tmp_path):
    assert invoke("init", tmp_path / "new", "--rules", "sprint").exit_code == 0
    workflow = yaml.safe_load((tmp_path / "new/.github/workflows/score.yml").read_bytes())
    assert workflow["env"] == {"COURSE": "sprint"}
    (tmp_path / "old").mkdir()
    (tmp_path / "old/README.md").write_text("mine")
    assert "already has README.md" in invoke("init", tmp_path / "old").stderr
    assert [path.read_text() for path in (tmp_path / "old").iterdir()] == ["mine"]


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
