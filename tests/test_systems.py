"""The sandbox's self-test, and systems that have none."""

import subprocess
import sys

import pytest
from play import LINEAR

from dlcg.protocol.policy import Policy, readable_paths, standard_library
from dlcg.sandbox import macos

NO_LANDLOCK = "import sys;sys.modules['py_landlock']=None;"
MAIN = "from dlcg.cli import main;main()"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="imitates other systems on Linux")


def test_doctor_tries_the_sandbox(contest):
    done = contest.dlcg("doctor")
    assert done.returncode == 0
    assert "ok     an entry cannot open a socket" in done.stdout
    assert "Device: cpu" in done.stdout
    assert "cifar-10: not downloaded" in done.stdout


def test_with_no_sandbox_only_trust_runs_an_entry_and_the_result_says_so(contest):
    contest.python = [sys.executable, "-c", NO_LANDLOCK + MAIN]
    marker = contest.root / "ran"
    contest.enter(a=f"open({str(marker)!r},'w')\n{LINEAR}")
    done = contest.run("judge", "submissions")
    assert (done.returncode, "add --trust" in done.stderr, marker.exists()) == (3, True, False)
    assert "Sandbox: none" in contest.dlcg("doctor").stdout
    assert contest.judge("--trust", "submissions")["a"]["sandbox"] == "none"
    assert marker.exists()
    assert "no sandbox" in contest.run("leaderboard").stdout


def test_workers_started_without_forking_give_the_same_score(contest):
    contest.enter(a=LINEAR)
    forked = contest.judge("--trust", "submissions")["a"]
    spawn = "import dlcg.sandbox.sandbox as s;s.Forker=s.Spawner;"
    contest.python = [sys.executable, "-c", spawn + MAIN]
    assert contest.judge("--trust", "--fresh", "submissions")["a"]["runs"] == forked["runs"]


def test_a_private_folder_inside_a_readable_one_is_cut_out():
    private = standard_library()[0].resolve() / "email" / "mime"
    readable = readable_paths(Policy(True, 0, private=(bytes(private),)), [])
    assert not any(private.is_relative_to(path) for path in readable)
    assert private.with_name("parser.py") in readable


def test_the_macos_profile_denies_by_default_and_quotes_paths():
    profile = macos.command_prefix(Policy(True, 0, files=(b'/data/a"b.npy',)))[-1]
    assert "(deny default)" in profile
    assert '(subpath "/data/a\\"b.npy")' in profile
    assert "allow network" not in profile
    assert "(allow file-read-metadata)" not in profile
    assert '(ipc-posix-name-prefix "/__KMP_REGISTERED_LIB_")' in profile


def test_a_worker_that_starts_confined_hides_other_packages_before_it_loads_torch(tmp_path):
    (tmp_path / "tqdm.py").write_text("raise PermissionError")
    code = (
        "from dlcg.protocol.policy import WORKER_NEEDS\n"
        "from dlcg.worker.packages import hide_packages_except\n"
        "hide_packages_except(WORKER_NEEDS)\nimport torch, msgspec, safetensors.torch"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
