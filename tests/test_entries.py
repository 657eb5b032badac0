"""Reading and counting an entry's file."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from play import LINEAR, ROOT

from dlcg.contest.entry import decode_entry, entry_from_text, find_entries, read_entry


def decode(content):
    return decode_entry(Path("entry.py"), content)


@pytest.mark.parametrize(
    ("name", "length"),
    [("linear", 67), ("mlp99", 83), ("conv9", 88), ("conv99", 89), ("blocks99", 119)],
)
def test_the_published_entries_have_their_published_lengths(name, length):
    assert read_entry(ROOT / f"submissions/{name}.py").length("chars") == length


LINES = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n"), max_size=9))


@given(LINES, st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), st.integers(0, 3))
def test_line_ends_and_a_byte_order_mark_change_nothing(lines, end, mark, trailing):
    lines = ["x", "y", *lines, "z"]
    entry = decode((end.join(lines) + end * trailing).encode("utf-8-sig" if mark else "utf-8"))
    assert entry.source == "\n".join(lines)
    assert entry.length("chars") == sum(map(len, lines)) + len(lines) - 1
    assert entry.length("bytes") == len("\n".join(lines).encode())


@given(st.binary(), st.sampled_from(["", "utf-7", "u16", "hex", "unicode_escape", "idna", "zip"]))
def test_any_bytes_give_a_text_or_a_cause(content, coding):
    entry = decode(f"#coding:{coding}\n".encode() + content)
    assert entry.problem or entry.length("bytes") >= entry.length("chars") > 0


def test_a_coding_line_is_honoured_and_counted():
    text = "# coding: shift_jis\r\nm=0#日本語"
    entry = decode(text.encode("shift_jis"))
    assert (entry.length("chars"), entry.length("bytes")) == (27, 30)
    assert entry_from_text(Path(), text).content == entry.content


def test_trailing_spaces_and_combining_marks_count():
    assert decode("e\u0301=0 \t\n".encode()).length("chars") == 6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINEAR.encode("utf-16"), "UTF-16"),
        (LINEAR.encode("utf-16-be"), "UTF-16"),
        ("m=0#日本語".encode("shift_jis"), "Save it as UTF-8"),
        (b'{\n "cells": []}', "notebook"),
        (b"#" * 100_001, "100,000 bytes"),
    ],
    ids=range(5),
)
def test_an_unusable_file_names_its_cause(content, cause):
    assert cause in decode(content).problem.message


def test_links_and_pipes_are_not_followed(tmp_path):
    (tmp_path / "secret").write_text("made-up")
    (tmp_path / "link.py").symlink_to("secret")
    os.mkfifo(tmp_path / "pipe.py")
    for name, cause in (("link.py", "symbolic link"), ("pipe.py", "not a regular file")):
        entry = read_entry(tmp_path / name)
        assert (entry.source, cause in entry.problem.message) == ("", True)


def test_a_folder_gives_each_of_the_courses_entries_once(tmp_path):
    for name in ("a.py", "B.PY", "a.v2.py", "a.sprint.py", "a.classic.py", "._a.py", "notes.md"):
        (tmp_path / name).touch()
    found = find_entries([tmp_path, tmp_path / "a.py"], "classic", ["classic", "sprint"])
    assert [path.name for path in found] == ["B.PY", "a.classic.py", "a.py", "a.v2.py"]


def test_files_as_people_save_them_get_the_clean_files_result(contest):
    saved = {
        "clean": LINEAR,
        "Café au Lait": "\ufeff" + LINEAR.replace("\n", "\r\n") + "\r\n",
        "old-mac": LINEAR.replace("\n", "\r"),
        "one/net": LINEAR + "#日本語",
        "two/net": LINEAR.replace("m=lambda:", "def m():\n\treturn "),
    }
    contest.enter(**saved)
    assert len({line["accuracy"] for line in contest.judge().values()}) == 1
    lengths = {row["entry"]: (row["chars"], row["bytes"]) for row in contest.board()}
    assert [lengths[f"submissions/{name}.py"] for name in saved] == [
        *[(67, 67)] * 3,
        (71, 77),
        (75, 75),
    ]
