"""One entry has one answer, whichever command asks."""

import os
import sys

import pytest
from play import LINEAR

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fork server is Linux's")

IMPORT = "from torch.nn import*\n"
SEEDS = {
    "address": "id(0)",
    "parent": "os.getppid()",
    "clock": "time.time()//20",
    "date": "datetime.datetime.now().second",
    "printed": "int(repr(Linear.forward)[-9:-1],16)",
    "storage": "torch.ones(9).data_ptr()",
}
ENTRIES = {
    "set": IMPORT + "m=Sequential(Flatten(),*{LazyLinear(99),Tanh(),LazyLinear(20)}).cpu",
    "classes": IMPORT
    + "m=Sequential(Flatten(),LazyLinear(10),*[a()for a in{Tanh,ELU,SiLU,Softsign}]).cpu",
    **{
        name: f"import torch,os,time,datetime\n{IMPORT}torch.manual_seed({seed})\n{LINEAR}"
        for name, seed in SEEDS.items()
    },
}


def answers(contest):
    lines = contest.judge()
    return {name: (line["verdict"], str(line["runs"])) for name, line in lines.items()}


def test_commands_in_a_row_agree(contest):
    contest.enter(**ENTRIES)
    first = answers(contest)
    assert [first[name][0] for name in ("set", "address", "clock")] == [
        "ok",
        "ok",
        "not_repeatable",
    ]
    for _ in range(int(os.environ.get("DLCG_TEST_ROUNDS", 4))):
        assert answers(contest) == first


def test_where_addresses_cannot_be_fixed_an_entry_that_reads_them_is_refused(contest):
    refuse = "import dlcg.sandbox.launchers as l,contextlib as c;l._fixed_addresses=c.nullcontext;"
    contest.python = [sys.executable, "-c", refuse + "from dlcg.cli import main;main()"]
    contest.enter(**{name: ENTRIES[name] for name in ("set", "printed")})
    verdicts = {name: verdict for name, (verdict, _) in answers(contest).items()}
    assert verdicts == {"set": "ok", "printed": "not_repeatable"}
