"""Running dlcg as its users do."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import psutil
from click.testing import CliRunner

from dlcg.cli import main
from dlcg.contest import contest
from dlcg.sandbox.sandbox import Sandbox

ROOT = Path(__file__).parents[1]
LINEAR = "from torch.nn import*\nm=lambda:Sequential(Flatten(),LazyLinear(10))"
# No run comes within the close call of these tiers, and every run reaches the first.
TINY_RULES = """\
data: {name: practice, train_size: 250, test_size: 130}
recipe: {epochs: 2, batch: 100, optimiser: sgd, lr: 1e-2}
tiers: [1, 99]
seeds: [0, 1, 2]
close_call: 0
budget: {tflop: 0.02, seconds: 60, memory_gb: 2}
"""


@cache
def compiled_kernels():
    """One folder for the tests of this process, so that only the first of them compiles."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def shared_sandbox(packages, trust):
    sandbox = Sandbox(packages, [Path(tempfile.gettempdir())], trust)
    atexit.register(sandbox.close)
    sandbox.close = lambda: None
    return sandbox


class Contest:
    """A folder with a quick course called `tiny`, and a DLCG_HOME of its own."""

    def __init__(self, folder, rules=TINY_RULES):
        self.root = folder / "contest"
        self.home = folder / "home"
        self.environment = {**os.environ, "DLCG_HOME": str(self.home), "CUDA_VISIBLE_DEVICES": ""}
        self.python = [sys.executable, "-P", "-m", "dlcg"]
        self._as_made = (dict(self.environment), list(self.python))
        (self.root / "submissions").mkdir(parents=True)
        self.write("rules/tiny.yaml", rules)
        self.home.mkdir()
        (self.home / "kernels").symlink_to(compiled_kernels())

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def enter(self, **sources):
        for name, source in sources.items():
            self.write(f"submissions/{name}.py", source)

    def change_rules(self, old, new):
        path = self.root / "rules/tiny.yaml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def break_workers(self, code):
        """Run `code` in the process that workers fork from, once it has loaded torch."""
        hook = (
            "import sys\nif 'dlcg.worker.forkserver' in sys.orig_argv:\n"
            f" import torch, dlcg.worker.life as life\n exec({code!r})"
        )
        self.environment["PYTHONPATH"] = str(self.write("../hook/sitecustomize.py", hook).parent)

    def results(self):
        return [json.loads(file.read_bytes()) for file in sorted(self.root.glob("results/*/*"))]

    def popen(self, *arguments):
        return psutil.Popen(
            [*self.python, *map(str, arguments)],
            cwd=self.root,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    @contextmanager
    def started(self, command, *arguments):
        with self.popen(command, "--rules", "tiny", *arguments) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    process.kill()

    def use_own_processes(self):
        self._as_made = None

    @contextmanager
    def in_this_process(self):
        """With one fork server for all tests, which saves each command an import of torch."""
        with (
            chdir(self.root),
            mock.patch.dict(os.environ, self.environment, clear=True),
            mock.patch(
                "dlcg.judging.machine.Sandbox",
                lambda packages, private, trust: shared_sandbox(tuple(packages), trust),
            ),
        ):
            yield

    def dlcg(self, *arguments, input=None):
        """A test that changes the environment or the interpreter gets a process of its own."""
        if (self.environment, self.python) == self._as_made:
            with self.in_this_process():
                done = CliRunner().invoke(main, list(map(str, arguments)), input)
            ended = subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)
            ended.stdout_bytes = done.stdout_bytes
            return ended
        with self.popen(*arguments) as process:
            output, errors = process.communicate(timeout=500)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def run(self, command, *arguments, **options):
        return self.dlcg(command, "--rules", "tiny", *arguments, **options)

    def judge(self, *arguments, command="judge"):
        """Each entry's JSON line, by the stem of its file."""
        done = self.run(command, "--json", *(arguments or ["submissions"]))
        assert done.returncode in (0, 1), done.stderr
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        assert done.returncode == any(line["verdict"] != "ok" for line in lines)
        return {Path(line["entry"]).stem: line for line in lines}

    def history(self, *arguments):
        done = self.dlcg("history", "--json", *arguments)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def board(self, *arguments):
        done = self.run("leaderboard", "--format", "json", *arguments)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def load_course(name_or_file):
    return contest.Contest.at(ROOT).course(str(name_or_file))


def invoke(*arguments):
    """A command in this process, for those that start no worker."""
    return CliRunner().invoke(main, list(map(str, arguments)))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return answer


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
