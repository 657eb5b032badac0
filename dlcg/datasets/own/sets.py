"""From the parts that were found to a training set and a test set that go together."""

import hashlib

import numpy as np

from dlcg.contest.rules import Data
from dlcg.datasets.own.arrays import Labelled, read_archive
from dlcg.datasets.own.folders import FolderReader
from dlcg.datasets.own.parts import Archive, Folder, Part
from dlcg.datasets.own.tables import read_table
from dlcg.datasets.store import Array, Arrays, Content
from dlcg.errors import BadInput

_ONE_TEST_IMAGE_IN = 5


def read_sets(train: Part, test: Part | None, split: bool, data: Data) -> Content:
    """Without a test set or a split, the test set is left empty."""
    folders, notes = FolderReader(data), list[str]()

    def read(part: Part) -> tuple[Labelled, Array]:
        if isinstance(part, Folder):
            found = folders.read(part)
        else:
            found = (
                read_archive(part, data) if isinstance(part, Archive) else read_table(part, data)
            )
        notes.extend(found.notes)
        # Left sorted by class, an image's place in its batch would give its label away.
        order = np.argsort(digests := _digests(found.images), stable=True)
        found = found._replace(images=found.images[order], labels=found.labels[order])
        return found, digests[order]

    if train == test:
        raise _overlap("All of the", train, train)
    training, digests = read(train)
    if training.labels.min() == training.labels.max():
        raise BadInput(
            f"{train} has only the class {training.classes[training.labels[0]]}, and a course "
            "needs two or more."
        )
    if test:
        arrays = _matched(training, read(test)[0], train, test)
        repeated, count = count_repeats(arrays), len(arrays.test_labels)
        if 2 * repeated >= count:
            raise _overlap(f"{repeated:,} of the {count:,}", train, test)
        notes.append(f"It trains on {train}, and tests on {test}.")
    else:
        held = _held_out(training.labels, digests) if split else np.zeros(len(digests), bool)
        if split and not held.any():
            raise BadInput(f"{train} has too few different images to set some aside for a test.")
        arrays = Arrays(*(each[rows] for rows in (~held, held) for each in training[:2]))
        notes.append(f"It tests on a fifth of each class in {train}, and trains on the rest.")
    return Content(arrays, tuple(training.classes), tuple(dict.fromkeys(notes)))


def count_repeats(arrays: Arrays) -> int:
    """How many test images are in the training set, pixel for pixel."""
    known = set(_digests(arrays.train_images).tolist())
    return sum(digest in known for digest in _digests(arrays.test_images).tolist())


def _digests(images: Array) -> Array:
    return np.array([hashlib.sha256(image.tobytes()).digest() for image in images], "S32")


def _overlap(how_many: str, train: Part, test: Part) -> BadInput:
    return BadInput(
        f"{how_many} test images in {test} are also in the training set, {train}. With this "
        "overlap a score means nothing. Give `data.test` other images, or leave that key out to "
        "have the training set split."
    )


def _held_out(labels: Array, digests: Array) -> Array:
    """Each class's first images by digest, so no name matters and copies stay on one side."""
    held = np.zeros(len(labels), bool)
    by_class = np.split(np.argsort(labels, stable=True), np.cumsum(np.bincount(labels))[:-1])
    for rows in by_class:
        if len(rows) > 1:
            first_kept = rows[max(1, round(len(rows) / _ONE_TEST_IMAGE_IN))]
            held[rows] = digests[rows] < digests[first_kept]
    return held & ~np.isin(digests, digests[~held])


def _matched(training: Labelled, testing: Labelled, train: Part, test: Part) -> Arrays:
    images, wanted = testing.images, training.images.shape[1:]
    if images.shape[1] == 1 and wanted[0] == 3:
        images = images.repeat(3, axis=1)
    if images.shape[1:] != wanted:
        hint = " Set `data.size` to give them one size." if images.shape[1] == wanted[0] else ""
        raise BadInput(
            f"The images in {test} are {list(images.shape[1:])}, but those in {train} are "
            f"{list(wanted)} (channels, height, width).{hint}"
        )
    numbers = {name: number for number, name in enumerate(training.classes)}
    labels = np.array([numbers.get(name, -1) for name in testing.classes], np.int64)[testing.labels]
    if labels.min() < 0:
        stranger = testing.classes[testing.labels[labels.argmin()]]
        raise BadInput(f"{test} has the class {stranger}, which is not in {train}.")
    return Arrays(training.images, training.labels, images, labels)
