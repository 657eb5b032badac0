"""Comparing predictions with the test labels, which no worker can open."""

import math

import numpy as np

from dlcg.contest.course import Course
from dlcg.contest.shape import Dataset
from dlcg.judging.prospects import Dropped, Sight, best_case, early_looks
from dlcg.judging.runs import Marks
from dlcg.protocol.jobs import Look


class Marker:
    """Marks one run, and drops it once it plainly cannot reach `aim`."""

    def __init__(self, course: Course, data: Dataset, by_epoch: bool, aim: float) -> None:
        self._labels, self._classes = np.load(data.test_labels), data.shape.classes
        self._recipe, self._aim = course.rules.recipe, aim
        self._private = course.has_private_test_set
        steps = math.ceil(data.shape.train_size / self._recipe.batch)
        self._steps = steps * self._recipe.epochs
        self._epoch_ends = range(steps, self._steps, steps) if by_epoch else None
        self._early = early_looks(self._steps, self._recipe, data.shape) if aim else {}
        self._seen: dict[int, Sight] = {}
        self.looks = self._early | dict.fromkeys(self._epoch_ends or (), len(self._labels))

    def see(self, look: Look, predictions: bytes) -> None:
        accuracy, tested = self._accuracy(predictions), self.looks[look.step]
        variance = accuracy * (100 - accuracy) * (1 / tested - 1 / len(self._labels))
        sight = Sight(look.step / self._steps, accuracy, math.sqrt(variance), look.loss)
        self._seen[look.step] = sight
        curve = tuple(self._seen[step] for step in self._early if step <= look.step)
        if best_case(curve, self._recipe, self._classes) < self._aim:
            raise Dropped(curve)

    def marks(self, predictions: bytes) -> Marks:
        accuracy = self._accuracy(predictions)
        if self._private:
            return Marks(accuracy)
        right = self._labels[np.frombuffer(predictions, np.int64) == self._labels]
        counts = (np.bincount(each, minlength=self._classes) for each in (right, self._labels))
        by_class = tuple(
            100 * int(correct) / int(images) if images else None
            for correct, images in zip(*counts, strict=True)
        )
        if self._epoch_ends is None:
            return Marks(accuracy, (), by_class)
        # A model with nothing to train takes no step.
        earlier = (
            self._seen[step].accuracy if self._seen else accuracy for step in self._epoch_ends
        )
        return Marks(accuracy, (*earlier, accuracy), by_class)

    def _accuracy(self, predictions: bytes) -> float:
        classes = np.frombuffer(predictions, np.int64)
        return 100 * int((classes == self._labels[: len(classes)]).sum()) / len(classes)
