"""An organiser's own data: read once, and then again only when one of its files has changed."""

import hashlib
import shutil
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from dlcg.contest.course import Course
from dlcg.contest.shape import Dataset, DataShape
from dlcg.datasets import store
from dlcg.datasets.own.parts import Part, find_parts
from dlcg.datasets.own.sets import read_sets
from dlcg.errors import BadInput
from dlcg.files import home, writing_to

# Looking at every file of a large folder takes a second or two, so a command does it once.
_loaded: WeakKeyDictionary[Course, Dataset] = WeakKeyDictionary()


def shape_of(course: Course) -> DataShape:
    """Contestants may lack the test set, so a check counts it as one batch."""
    if course.has_its_data:
        return load(course).shape
    train = _part(course.own_data[0], "train")
    return replace(
        _stored(course, train, None, split=False).shape, test_size=course.rules.recipe.batch
    )


def load(course: Course) -> Dataset:
    if course not in _loaded:
        source, *test_source = course.own_data
        if test_source:
            roles = ("val",) if course.is_validation else ("test", "val")
            test: Part | None = _part(test_source[0], *roles)
        else:
            test = next(filter(None, map(_parts(source).get, ("test", "val"))), None)
        _loaded[course] = _stored(course, _part(source, "train"), test, split=test is None)
    return _loaded[course]


def _parts(source: Path) -> dict[str, Part]:
    if not source.exists():
        raise BadInput(
            f"The course's data is not at {source.resolve()}. If its test set is private, only "
            "the organiser can judge; `dlcg check` needs only the training set."
        )
    return find_parts(source.resolve())


def _part(source: Path, *roles: str) -> Part:
    parts = _parts(source)
    if len(parts) == 1:
        return next(iter(parts.values()))
    if part := next(filter(None, map(parts.get, roles)), None):
        return part
    raise BadInput(f"{source.resolve()} has no `{roles[0]}` set, only {' and '.join(parts)}.")


def _stored(course: Course, train: Part, test: Part | None, split: bool) -> Dataset:
    data = course.rules.data
    # Apart from the public data, which CI puts into a cache that pull requests can read.
    private = home() / "private"
    with writing_to(private):
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    reading = (data.size, data.range, data.channels, data.label, data.background)
    copies = private / _hash([str(train), str(test), split, reading])
    current = copies / _hash([train.stamp, test and test.stamp])

    def convert() -> store.Content:
        content = read_sets(train, test, split, data)
        for outdated in set(copies.iterdir()) - {current}:
            shutil.rmtree(outdated, ignore_errors=True)
        return content

    return store.open_or_make(current, convert)


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
