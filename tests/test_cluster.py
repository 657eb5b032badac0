"""A real scheduler and two worker processes, all on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest
from play import LINEAR, is_alive, wait_until

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses taskset")


def test_killing_a_worker_loses_and_doubles_nothing(contest, tmp_path):
    contest.change_rules("epochs: 2", "epochs: 700")
    contest.change_rules("tflop: 0.02", "tflop: 1")
    contest.enter(**{f"e{width}": LINEAR.replace("10", str(width)) for width in (10, 11, 12)})
    contest.enter(wrong="m=0")
    with ExitStack() as stack:
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        cluster = stack.enter_context(distributed.LocalCluster(n_workers=0, **loopback))
        workers = []
        for number in range(2):
            command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address]
            command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
            own_home = contest.environment | {"DLCG_HOME": str(tmp_path / f"worker{number}")}
            # The second stands for another processor, with one core and narrow vectors.
            if number:
                command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]
                own_home["DLCG_VECTOR_BITS"] = "128"
            worker = psutil.Popen(command, env=own_home, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(lambda worker=worker: worker.poll() is None and worker.kill())
            workers.append(worker)
        wait_until(lambda: len(cluster.scheduler.workers) == 2)

        arguments = ("--json", "--cluster", cluster.scheduler_address, "submissions")
        with contest.started("judge", *arguments) as judge:

            def family_while_training():
                family = workers[0].children(recursive=True)
                return (tmp_path / "worker0/data").exists() and len(family) > 1 and family

            family = wait_until(family_while_training)
            workers[0].kill()
            output, errors = judge.communicate(timeout=200)
        assert judge.returncode == 1, errors
        wait_until(lambda: not any(map(is_alive, family)))

    remote = [json.loads(line) for line in output.splitlines()]
    local = contest.judge("--fresh", "submissions").values()
    assert len(remote) == len(list(contest.root.glob("results/tiny/*"))) == 4
    assert {line["entry"]: (line["runs"], line["sandbox"]) for line in remote} == {
        line["entry"]: (line["runs"], line["sandbox"]) for line in local
    }


def test_without_dask_only_a_cluster_is_missed(contest):
    hide = "import sys;sys.modules['distributed']=None;from dlcg.cli import main;main()"
    contest.python = [sys.executable, "-c", hide]
    contest.enter(a=LINEAR)
    assert contest.judge()["a"]["verdict"] == "ok"
    done = contest.run("judge", "--cluster", "tcp://127.0.0.1:1", "submissions")
    assert (done.returncode, "`cluster` extra" in done.stderr) == (2, True)
