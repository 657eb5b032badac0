"""A contest: a folder with its courses, entries and results."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from dlcg.contest import limits
from dlcg.contest.course import SUFFIXES, Course, parse_rules
from dlcg.contest.entry import SUBMISSIONS, Entry, find_entries, read_entry
from dlcg.contest.ledger import Ledger
from dlcg.errors import BadInput
from dlcg.files import shipped

SHIPPED = shipped("rules")
RULES, RESULTS = "rules", "results"
USUAL_COURSE = "classic"

TestSet = Literal["test", "validation"]


@dataclass(frozen=True)
class Contest:
    root: Path
    results: Path

    @classmethod
    def at(cls, root: Path) -> Contest:
        return cls(root.resolve(), root.resolve() / RESULTS)

    @classmethod
    def find(cls, results: Path | None = None) -> Contest:
        """The nearest folder with `submissions/`, above the results or else the working folder."""
        here = Path.cwd()
        above_results = results.resolve().parents if results else ()
        folders = (*above_results, here, *here.parents)
        root = next((folder for folder in folders if (folder / SUBMISSIONS).is_dir()), here)
        return cls(root, results.resolve() if results else root / RESULTS)

    @cached_property
    def own_courses(self) -> dict[str, Path]:
        return by_course_name((self.root / RULES).glob("*"))

    @cached_property
    def courses(self) -> dict[str, Path]:
        """Rules files by name. The contest's own take precedence over those that ship."""
        return by_course_name(SHIPPED.glob("*")) | self.own_courses

    def played(self, name_or_file: str | None = None) -> list[Course]:
        """The course named, or else every one of the contest's own, with their final test sets."""
        names = sorted(self.own_courses, key=lambda name: name != USUAL_COURSE)
        if name_or_file or not names:
            return [self._read(name_or_file)]
        return list(map(self._read, names))

    def course(self, name_or_file: str | None = None, on: TestSet | None = None) -> Course:
        """Without a name, it is the contest's only course, or else the classic one.

        Whoever lacks a private test set plays on the validation set.
        """
        course = self._read(name_or_file)
        return scored_on(course, on or ("test" if course.has_its_data else None))

    def _read(self, name_or_file: str | None) -> Course:
        if name_or_file is None:
            name_or_file = next(iter(self.own_courses)) if len(self.own_courses) == 1 else None
        selector = name_or_file or USUAL_COURSE
        path = self.courses.get(selector, Path(selector))
        if (content := self.rules_file(path)) is None:
            known = ", ".join(self.courses)
            raise BadInput(f"No course or rules file {selector}. Courses: {known}.")
        return Course(path, parse_rules(content, path), selector)

    def rules_file(self, path: Path) -> bytes | None:
        if not path.is_file():
            return None
        try:
            with path.open("rb") as file:
                return file.read(limits.RULES_BYTES + 1)
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error

    def entry_files(self, course: Course, paths: Iterable[Path] | None = None) -> list[Path]:
        """The course's entries among `paths`, which default to all the submissions."""
        paths = [self.root / SUBMISSIONS] if paths is None else paths
        return find_entries(paths, course.name, self.courses)

    def entries(self, course: Course, paths: Iterable[Path]) -> list[Entry]:
        files = self.entry_files(course, paths)
        if not files:
            named = ", ".join(map(str, paths))
            raise BadInput(f"There is no .py entry for {course.name} in {named}.")
        return [read_entry(file) for file in files]

    def ledger(self, course: Course) -> Ledger:
        return Ledger(self.root, self.results / course.board_name)


def scored_on(course: Course, on: TestSet | None) -> Course:
    """Without a choice, it is the validation set if the course has one."""
    if on == "validation" and not course.on_validation:
        raise BadInput(f"{course.path} has no `data.validation`.")
    return course if on == "test" else course.on_validation or course


def by_course_name(files: Iterable[Path]) -> dict[str, Path]:
    courses: dict[str, Path] = {}
    for path in sorted(files):
        is_course = path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
        if is_course and (first := courses.setdefault(path.stem, path)) != path:
            raise BadInput(f"{first} and {path} are both the course {path.stem}. Keep one.")
    return courses
