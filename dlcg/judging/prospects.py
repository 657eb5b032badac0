"""How far a run could still get, going by how it has done so far.

Accuracy gains a little less with each doubling of the steps, so a run that kept its pace would be
doing better than almost any does. docs/speed.md says how the allowances were set and tested.
"""

import math

from msgspec import Struct

from dlcg.contest.rules import Recipe
from dlcg.contest.shape import DataShape

_SHARES = (1 / 80, 1 / 40, 1 / 20, 1 / 10, 1 / 5, 2 / 5, 3 / 5, 4 / 5)
# Before this, the first weights say more than the model does.
_FIRST_STEP = 30
# A look then costs about a hundredth of the run.
_TRAINED_FOR_EACH_TESTED = 50

# A doubling may gain this share of the accuracy that the last ones did, this many points for
# each unit by which they lowered the loss, and these points besides.
_PACE, _POINTS_A_LOSS, _POINTS_A_DOUBLING = 0.6, 10, 1.5
# A run that is this near to guessing may not have started yet.
_NEAR_GUESSING, _LATE_START_POINTS = 25, 20
_LUCK_POINTS = 2
# What a falling learning rate can still bring.
_SETTLING_POINTS = 16


class Sight(Struct, frozen=True):
    done: float
    """The share of the run's steps."""
    accuracy: float
    error: float
    """The standard error that comes of testing only some of the images."""
    loss: float
    """The mean over all steps so far."""


Curve = tuple[Sight, ...]


class Dropped(Exception):
    def __init__(self, curve: Curve) -> None:
        self.curve = curve


def early_looks(steps: int, recipe: Recipe, shape: DataShape) -> dict[int, int]:
    """After which steps to look, and at how many test images."""
    batches = math.ceil(steps / _TRAINED_FOR_EACH_TESTED)
    looks = (round(share * steps) for share in _SHARES)
    images = min(batches * recipe.batch, shape.test_size)
    return {step: images for step in looks if step >= _FIRST_STEP}


def best_case(curve: Curve, recipe: Recipe, classes: int) -> float:
    """An accuracy that the run is very unlikely to pass."""
    if len(curve) < 3:
        return 100
    first, middle, last = curve[-3:]
    best = max(sight.accuracy for sight in curve)
    span, left = math.log2(last.done / first.done), math.log2(1 / last.done)
    gained = best - max(sight.accuracy for sight in curve[:-2])
    fallen = max(0, _loss_between(first, middle) - _loss_between(middle, last))
    pace = (_PACE * gained + _POINTS_A_LOSS * 2 * fallen) / span
    if best < 100 / classes + _NEAR_GUESSING:
        pace += _LATE_START_POINTS
    points = _POINTS_A_DOUBLING * left + _LUCK_POINTS
    if recipe.schedule != "constant" or last.done < recipe.warmup:
        points += _SETTLING_POINTS * math.sqrt(1 - last.done)
    # Near 100%, there are fewer points to be had.
    room = 1 if best < 50 else math.sqrt(best * (100 - best)) / 50
    return best + pace * left + points * room + last.error


def _loss_between(start: Sight, end: Sight) -> float:
    return (end.loss * end.done - start.loss * start.done) / (end.done - start.done)
