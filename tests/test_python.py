"""Checking and judging from Python, and from a notebook."""

import json
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from play import LINEAR, ROOT

import dlcg
from dlcg.api import warm


@pytest.fixture
def here(contest):
    with contest.in_this_process():
        yield contest
    warm._machines.clear()


def test_a_judgement_has_the_fields_of_the_json_line(here):
    path = here.write("submissions/a.py", LINEAR)
    judged = dlcg.judge(path, rules="tiny", fresh=True)
    line = here.judge("--fresh", "--runs", 1, path)["a"]
    assert json.loads(judged.as_json()) == line | {"attempt": 1}
    assert all(hasattr(judged, field) for field in line)
    assert (judged.verdict, judged.chars, judged.accuracy) == ("ok", 67, line["accuracy"])
    assert "would hold the record" in repr(judged)
    assert not (here.root / "results").exists()


@pytest.mark.parametrize("saved", [LINEAR, "\ufeff" + LINEAR.replace("\n", "\r\n") + "\r\n"])
def test_text_a_path_and_standard_input_are_one_entry(here, saved):
    here.write("a.py", saved)
    piped = json.loads(here.run("judge", "--json", "-", input=saved.encode()).stdout)
    for source in (saved, "a.py", Path("a.py")):
        judged = dlcg.judge(source)
        assert (judged.source, judged.bytes, judged.accuracy) == (LINEAR, 67, piped["accuracy"])
    assert "<stdin>: ok" in here.run("check", "-", input=saved.encode()).stdout
    assert (piped["recorded"], here.results()) == (False, [])


def test_recording_is_asked_for_and_loses_no_text(here):
    with pytest.raises(dlcg.BadInput, match="belongs to a file"):
        dlcg.judge(LINEAR, record=True)
    here.enter(a="m='by hand'")
    assert dlcg.judge(LINEAR, record="submissions/a.py").recorded
    assert dlcg.judge(here.write("submissions/b.py", LINEAR), record=True).recorded
    assert [row["chars"] for row in here.board()] == [67, 67]
    assert [each.source for each in dlcg.history()] == ["m='by hand'", LINEAR, LINEAR]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"source": "nowhere.py"}, "No such file"),
        ({"source": print}, "text or its path"),
        ({"rules": "none"}, "No course"),
        ({"by": "lines"}, "chars, bytes"),
        ({"runs": 0}, "from 1"),
        ({"device": "gpu"}, "auto, cpu, cuda"),
    ],
)
def test_wrong_arguments_name_their_cause(here, arguments, cause):
    with pytest.raises(dlcg.BadInput, match=cause):
        dlcg.judge(**{"source": LINEAR} | arguments)


def test_an_entry_stays_text_in_a_notebook(here):
    refused = dlcg.check("print('<i>');raise Exception('<script>\\x1b[2J')", explain=True)
    assert (refused.verdict, refused.printed) == ("crashed", "<i>\n")
    assert "&lt;script&gt;" in refused._repr_html_()
    assert not any(text in refused._repr_html_() for text in ("<script>", "<i>", "\x1b"))


def test_a_change_to_the_rules_is_seen_by_the_next_call(here):
    assert dlcg.check(LINEAR).ok
    here.change_rules("seconds:", "parameters: 9, seconds:")
    assert dlcg.check(LINEAR).verdict == "too_many_parameters"


STAYS_WARM = f"""
import sys, threading, psutil, dlcg
call = lambda: dlcg.check({LINEAR!r})
# The process that holds torch must outlive the thread that started it.
first = threading.Thread(target=call)
first.start(), first.join()
servers = psutil.Process().children()
assert call().ok and psutil.Process().children() == servers and "torch" not in sys.modules
servers[0].kill()
while servers[0].status() != "zombie": pass
assert call().ok
"""


def test_torch_stays_loaded_in_a_process_of_its_own_which_is_replaced_if_it_dies(contest):
    contest.python = [sys.executable, "-c", STAYS_WARM]
    done = contest.dlcg()
    assert done.returncode == 0, done.stderr


def test_with_no_sandbox_the_error_says_how_to_trust(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "py_landlock", None)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(dlcg.JudgeFault, match="trust=True"):
        dlcg.check(LINEAR, "practice")


def test_the_example_notebook_runs_in_a_real_kernel(contest):
    notebook = nbformat.read(ROOT / "docs/golf.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("%%dlcg --wrong\nm=0"))
    notebook.cells[-1].metadata.tags = ["raises-exception"]
    client = NotebookClient(notebook, timeout=200, resources={"metadata": {"path": contest.root}})
    # Over files, so that the test opens no port.
    client.km = client.create_kernel_manager()
    with tempfile.TemporaryDirectory() as short_path:
        client.km.transport, client.km.ip = "ipc", f"{short_path}/kernel"
        client.execute(env=contest.environment, cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    pages = "".join(each.get("text/html", "") for each in shown)
    for words in ("Length to beat", "Test accuracy", "The winner is", "The best on practice"):
        assert words in pages
    (error,) = outputs[-1].traceback
    assert "--wrong" in error
    assert contest.results() == []
