"""The files of a new contest."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from string import Template
from typing import Any

import yaml

from dlcg.contest.contest import RULES
from dlcg.contest.course import Course
from dlcg.contest.entry import EXAMPLE, EXAMPLE_NAME
from dlcg.errors import BadInput
from dlcg.files import write_whole, writing_to
from dlcg.hosting.machinery import judge_files, workflow_files

_README = Path(__file__).with_name("README.template.md")
_PUBLIC, _PRIVATE = "data", "private"
_IGNORED = f".venv/\n__pycache__/\n*.partial\n/{_PRIVATE}/\n"


def create_contest(folder: Path, courses: Sequence[Course]) -> list[str]:
    """Write every file, or none if any of them exists. Returns what to know about the data."""
    names = [course.name for course in courses]
    for course in courses:
        course.require_imports()
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", course.name):
            raise BadInput(
                f"Rename {course.path}: a contest's course is named in letters, digits, - and _."
            )
        if names.count(course.name) > 1:
            raise BadInput(f"Two courses are named {course.name}.")
    files = _contest_files(courses) | workflow_files() | judge_files(courses)
    copies = {place: _source(c, typed) for c in courses for typed, place in _moves(c).items()}
    if taken := [name for name in (*files, *copies) if os.path.lexists(folder / name)]:
        raise BadInput(
            f"{folder} already has {', '.join(taken[:3])}. Nothing was written. "
            "Move those away, or choose another folder."
        )
    for source in copies.values():
        if folder.resolve().is_relative_to(source):
            raise BadInput(f"{folder} lies inside the data at {source}. Choose another folder.")
    private = {source for place, source in copies.items() if place.startswith(_PRIVATE)}
    for name, content in files.items():
        write_whole(folder / name, content)
    for place, source in copies.items():
        _copy(source, folder / place, private)
    return [note for course in courses for note in _notes(course)]


def _contest_files(courses: Sequence[Course]) -> dict[str, bytes]:
    links = ", ".join(f"[{course.name}]({RULES}/{course.path.name})" for course in courses)
    readme = Template(_README.read_text("utf-8")).substitute(course=courses[0].name, links=links)
    return {
        "README.md": readme.encode(),
        ".gitignore": _IGNORED.encode(),
        EXAMPLE_NAME: f"{EXAMPLE}\n".encode(),
        **{f"{RULES}/{course.path.name}": _rules_text(course) for course in courses},
    }


def _moves(course: Course) -> dict[str, str]:
    """Where in the contest the data goes that the rules name by a relative path."""
    data, moves = course.rules.data, dict[str, str]()
    for part, typed in (
        ("train", data.train),
        ("validation", data.validation),
        ("test", data.test),
    ):
        if typed and not Path(typed).expanduser().is_absolute():
            is_private = part == "test" and data.validation
            if not ((source := _source(course, typed)).exists() or part == "test"):
                raise BadInput(f"{course.path}: `data.{part}` is not at {source}.")
            suffix = "" if source.is_dir() else "".join(source.suffixes)
            top = _PRIVATE if is_private or not source.exists() else _PUBLIC
            moves.setdefault(typed, f"{top}/{course.name}/{part}{suffix}")
    return moves


def _source(course: Course, typed: str) -> Path:
    return (course.path.parent / typed).resolve()


def _rules_text(course: Course) -> bytes:
    """The rules as they were typed, comments and all, with the data's new paths."""
    if not (moves := _moves(course)):
        return course.path.read_bytes()
    text = course.path.read_text("utf-8-sig")
    tokens: list[Any] = list(yaml.scan(text))
    for before, token in reversed(list(pairwise(tokens))):
        is_value = isinstance(before, yaml.ValueToken) and isinstance(token, yaml.ScalarToken)
        if is_value and token.value in moves:
            path = json.dumps(f"../{moves[token.value]}")
            text = text[: token.start_mark.index] + path + text[token.end_mark.index :]
    return text.encode()


def _copy(source: Path, target: Path, private: set[Path]) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        return [n for n in names if n.startswith(".") or Path(folder, n).resolve() in private]

    with writing_to(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=left_out)
        elif source.exists():
            shutil.copyfile(source, target)


def _notes(course: Course) -> list[str]:
    data, moves = course.rules.data, _moves(course)
    notes = [
        f"{typed} stays where it is, so CI and players will lack it."
        for typed in filter(None, (data.train, data.validation, data.test))
        if typed not in moves
    ]
    if (place := moves.get(data.test or "", "")).startswith(_PRIVATE):
        notes.append(f"The private test set of {course.name} goes in {place}, which git ignores.")
    elif data.train and not data.test:
        notes.append(
            f"The test set of {course.name} comes from its training data, so players have it."
        )
    elif place:
        notes.append(
            f"The test set of {course.name} is in {place}, and committing makes it public. "
            "To keep it private, start again from rules with a `data.validation`."
        )
    return notes
