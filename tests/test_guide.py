"""The examples in the player's guide do what it says."""

import re

from play import ROOT

*ENTRIES, TEMPLATE = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/guide.md").read_text("utf-8"), re.S
)


def test_the_entries(contest):
    contest.change_rules("tflop: 0.02", "tflop: 1")
    names = ["first", "lazy", "method", "strides", "shared", "packed"]
    contest.enter(**dict(zip(names, ENTRIES, strict=True)))
    lines = contest.judge()
    assert {line["verdict"] for line in lines.values()} == {"ok"}
    for name in ("lazy", "method", "packed"):
        assert lines[name]["runs"] == lines["first"]["runs"]
    assert (lines["lazy"]["chars"], lines["method"]["chars"]) == (67, 63)
    assert lines["packed"]["chars"] < 64 < lines["packed"]["bytes"]
    assert lines["shared"]["parameters"] < 1000


def test_the_sweep(contest):
    assert contest.run("sweep", contest.write("net.py", TEMPLATE), "--tier", 1).returncode == 0
    assert len((contest.root / "net-1.py").read_text().strip()) == 63
