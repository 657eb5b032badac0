"""Starting a contest, and upgrading one."""

import re
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
from play import LINEAR, ROOT, invoke
from repository import Repository, git

FIRST_RELEASE = "8a262ff"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def test_init_pins_what_decides_a_score(repository):
    needs = tomllib.loads((repository.root / ".judge/pyproject.toml").read_text())
    torch_needs = [need for need in needs["project"]["dependencies"] if re.match(r"torch\W", need)]
    assert torch_needs == [f"torch=={metadata.version('torch').partition('+')[0]}"]
    assert f"numpy=={metadata.version('numpy')}" in needs["project"]["dependencies"]


def test_init_takes_several_courses_and_overwrites_nothing(tmp_path):
    assert invoke("init", tmp_path / "new", "--rules", "sprint", "--rules", "mnist").exit_code == 0
    assert {file.stem for file in tmp_path.glob("new/rules/*")} == {"sprint", "mnist"}
    (tmp_path / "old").mkdir()
    (tmp_path / "old/README.md").write_text("mine")
    assert "already has README.md" in invoke("init", tmp_path / "old").stderr
    assert [path.read_text() for path in (tmp_path / "old").iterdir()] == ["mine"]


class FirstRelease(Repository):
    def make(self, course):
        if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", FIRST_RELEASE]).returncode:
            pytest.skip("needs this project's git history")
        self.release = self.root.with_name("release")
        git(ROOT, "clone", "--shared", "--no-checkout", ROOT, self.release)
        git(self.release, "checkout", FIRST_RELEASE)
        self.root.mkdir()
        self.as_released("init", self.root, "--rules", course)

    def as_released(self, *arguments):
        environment = self.environment | {"PYTHONPATH": str(self.release)}
        command = [sys.executable, "-P", "-m", "dlcg", *arguments]
        subprocess.run(command, cwd=self.root, env=environment, check=True)


def test_a_contest_of_the_first_release_keeps_its_results_when_upgraded(tmp_path):
    contest = FirstRelease(tmp_path)
    contest.enter(**{"abe/net": LINEAR})
    contest.commit()
    contest.as_released("official", "judge", "--rules", "tiny", tmp_path / "new")
    contest.as_released("official", "commit", "--rules", "tiny", tmp_path / "new")
    (published,) = (each for each in contest.results() if "abe" in each["entry"])
    contest.enter(**{"eve/net": LINEAR + "#"})
    contest.judge("submissions/eve")
    contest.commit()

    assert "were dlcg 0.1.0" in contest.dlcg("upgrade").stdout
    changed = {line.split()[1].split("/")[0] for line in contest.git("status", "-s").splitlines()}
    assert changed == {".judge", ".github"}
    assert not (contest.root / ".judge/dlcg/hosting/changes.py").exists()
    contest.commit()
    assert (contest.places(), contest.publish()) == (["abe/net.py"], 1)
    contest.change_rules("[1, 99]", "[2, 99]")
    assert contest.official("plan") == "[]\n"
    assert [(row["author"], row["tier"]) for row in contest.board()] == [("abe", 2), ("eve", 2)]
    assert contest.board()[0]["accuracy"] == published["accuracy"]
