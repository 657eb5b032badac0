"""Trying the sandbox, with an entry that goes for things made for the purpose."""

import os
import tempfile
from pathlib import Path

from dlcg.contest.entry import entry_from_text
from dlcg.contest.verdicts import Refusal, Verdict
from dlcg.errors import JudgeFault
from dlcg.judging.machine import Machine
from dlcg.judging.trial import Trial

_MODEL = "import os,socket,torch\nm=torch.nn.Flatten\n"


def try_machine(machine: Machine) -> dict[str, bool]:
    """Each thing that should be so, and whether it is."""
    try:
        Trial(machine.sandbox).train(gpu=None)
    except JudgeFault as fault:
        return {f"a known-good entry trains: {fault.__cause__ or fault}": False}
    return {"a known-good entry trains": True} | ({} if machine.trust else _try_sandbox(machine))


def _try_sandbox(machine: Machine) -> dict[str, bool]:
    def verdict(code: str) -> Verdict:
        try:
            machine.build(entry_from_text(Path("selftest.py"), _MODEL + code), seed=0)
        except Refusal as refusal:
            return refusal.verdict
        return Verdict.OK

    with tempfile.TemporaryDirectory() as folder:
        bait = Path(folder, "bait")
        bait.touch()
        attempts = {
            "read a file": f"open({str(bait)!r})",
            "look at a path": f"os.stat({str(bait)!r})",
            "write a file": f"open({str(bait.with_name('new'))!r},'w')",
            "open a socket": "socket.socket()",
            "start a process": "os.fork() or os._exit(0)",
            "signal the judge": f"os.kill({os.getpid()},0)",
        }
        return {
            f"an entry cannot {what}": verdict(code) is Verdict.FORBIDDEN_ACCESS
            for what, code in attempts.items()
        }
