"""`dlcg pack` and `dlcg unpack`."""

import random
import string
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from play import LINEAR

from dlcg.contest.entry import entry_from_text
from dlcg.contest.packings import packings

LONG = LINEAR.replace("Flatten()", "Flatten()" + ",Identity()" * 30)


@pytest.mark.filterwarnings("ignore:invalid decimal literal")
@given(st.text(st.characters(min_codepoint=1, max_codepoint=126)) | st.text())
def test_every_packing_is_a_file_that_runs_the_text(text):
    for packing in packings(text):
        ran = []
        entry = entry_from_text(Path(), packing)
        exec(compile(entry.content, "", "exec"), {"exec": ran.append})
        assert ran[0].decode().rstrip(" ") in (
            text.rstrip(" "),
            text.replace("\n", ";").rstrip(" "),
        )


@pytest.mark.parametrize(
    ("source", "unit", "most"),
    [(LINEAR, "chars", 59), (LONG, "chars", 183), (LONG, "bytes", 150), (LINEAR, "bytes", 67)],
    ids=["two to one", "three to one", "deflated", "as it is"],
)
def test_a_packed_entry_is_shorter_scores_the_same_and_unpacks(contest, source, unit, most):
    contest.enter(plain=source)
    contest.enter(packed=contest.run("pack", "--by", unit, "submissions/plain.py").stdout_bytes)
    lines = contest.judge()
    assert lines["packed"][unit] <= most
    assert lines["packed"]["runs"] == lines["plain"]["runs"]
    assert lines["packed"]["bytes"] == (contest.root / "submissions/packed.py").stat().st_size - 1
    unpacked = contest.run("unpack", "submissions/packed.py").stdout
    assert unpacked.replace(";", "\n") == source + "\n"


def test_a_packing_that_changes_the_model_is_not_offered(contest):
    # On one line, the entry would end at the comment.
    noise = random.Random(0).choices(string.ascii_letters + string.digits, k=200)
    source = f"{LINEAR}#{''.join(noise)}\nm=Flatten"
    contest.enter(plain=source, packed=contest.run("pack", "-", input=source).stdout_bytes)
    lines = contest.judge()
    assert lines["packed"]["runs"] == lines["plain"]["runs"]
    assert "'u16'" in (contest.root / "submissions/packed.py").read_text()


def test_unpacking_runs_nothing_outside_the_sandbox(contest):
    bait = contest.root / "bait"
    done = contest.run("unpack", "-", input=f"exec(open({str(bait)!r},'w').name)")
    assert (done.returncode, "forbidden_access" in done.stderr, bait.exists()) == (1, True, False)


def test_a_broken_entry_unpacks_but_does_not_pack(contest):
    broken = f"import zlib;exec(zlib.decompress({zlib.compress(b'm=1/0')!r}))"
    assert contest.run("unpack", "-", input=broken).stdout == "m=1/0\n"
    assert "m=1/0\n      ^" in contest.run("check", "-", input=broken).stdout
    done = contest.run("pack", "-", input=broken)
    assert (done.returncode, done.stdout, "ZeroDivisionError" in done.stderr) == (1, "", True)


def test_what_the_packed_text_needs_from_outside_it_is_kept(contest):
    partly = "from torch.nn import*;exec('m=Flatten')"
    assert contest.run("unpack", "-", input=partly).stdout == "from torch.nn import*\nm=Flatten\n"
