"""The files of a contest that belong to dlcg: the workflows, and a copy of the judge."""

import json
import re
import sys
from collections.abc import Sequence
from importlib import metadata

from dlcg import __version__
from dlcg.contest.course import Course
from dlcg.files import PACKAGE, shipped
from dlcg.versions import DECIDING_PACKAGES

JUDGE = ".judge"
_AUTOMATION = (
    "actions/setup/action.yml",
    *(f"workflows/{name}.yml" for name in ("score", "comment", "publish")),
)


def workflow_files() -> dict[str, bytes]:
    return {f".github/{name}": (shipped(".github") / name).read_bytes() for name in _AUTOMATION}


def judge_files(courses: Sequence[Course]) -> dict[str, bytes]:
    """A copy of this very dlcg, so that CI and every contestant judge with the same one."""
    folders = {"dlcg": PACKAGE, "dlcg/rules": shipped("rules"), "dlcg/.github": shipped(".github")}
    files = {
        f"{JUDGE}/{name}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for name, folder in folders.items()
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    pins = _pins(courses)
    needs = [
        need
        for need in metadata.requires("dlcg") or []
        if "extra ==" not in need and re.split(r"[^\w.-]", need)[0] not in pins
    ] + [f"{name}=={version}" for name, version in pins.items()]
    project = f"""\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "dlcg"
version = "{__version__}"
license = "MIT"
requires-python = "{metadata.metadata("dlcg")["Requires-Python"]}"
dependencies = {json.dumps(needs, indent=4)}
scripts = {{ dlcg = "dlcg.cli:main" }}
"""
    licence = metadata.distribution("dlcg").read_text("licenses/LICENSE") or ""
    return files | {
        f"{JUDGE}/pyproject.toml": project.encode(),
        f"{JUDGE}/LICENSE": licence.encode(),
        f"{JUDGE}/.python-version": "{}.{}\n".format(*sys.version_info).encode(),
    }


def _pins(courses: Sequence[Course]) -> dict[str, str]:
    """The installed version of each package that decides a score, whichever build it is."""
    providers = metadata.packages_distributions()
    packages = {package for course in courses for package in course.rules.imports}
    imported = (name for package in packages for name in providers.get(package, ()))
    names = sorted({*DECIDING_PACKAGES, "torchvision", "safetensors", *map(str.lower, imported)})
    return {name: metadata.version(name).partition("+")[0] for name in names}
