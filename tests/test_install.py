"""Installed copies judge from outside the checkout. They borrow this environment's libraries."""

import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from play import LINEAR, ROOT, invoke


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *map(str, arguments)]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--quiet"]
    done = subprocess.run(command + offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def from_wheel(folder):
    pip("wheel", ROOT, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def from_git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


def from_a_contest(folder):
    invoke("init", folder / "made")
    return folder / "made/.judge"


@pytest.mark.parametrize("source", [from_wheel, from_git, from_a_contest])
def test_an_installed_copy_judges_and_starts_a_contest(contest, tmp_path, source):
    # Inside the contest, as a player's .venv is.
    environment = contest.root / ".venv"
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    pip("install", "--target", packages, source(tmp_path))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    contest.python = [environment / "bin/python", "-c", "import dlcg;print(dlcg.__file__)"]
    assert Path(contest.dlcg().stdout.strip()).is_relative_to(environment)

    contest.python = [environment / "bin/python", packages / "bin/dlcg"]
    contest.enter(a=LINEAR, nosy=f"open({str(environment / 'pyvenv.cfg')!r})")
    verdicts = {name: line["verdict"] for name, line in contest.judge().items()}
    assert verdicts == {"a": "ok", "nosy": "forbidden_access"}
    assert contest.dlcg("init", "another", "--rules", "mnist").returncode == 0
    assert (contest.root / "another/.github/workflows/publish.yml").exists()
    assert "MIT" in (contest.root / "another/.judge/LICENSE").read_text()


def test_shell_completion_offers_commands_and_courses(contest):
    def complete(words):
        count = str(len(words.split()) - 1)
        contest.environment |= {
            "_DLCG_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": count,
        }
        return contest.dlcg().stdout

    assert complete("dlcg ju") == "plain,judge\n"
    assert complete("dlcg judge --rules ti") == "plain,tiny\n"
