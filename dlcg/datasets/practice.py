"""Generated images, on which better models score higher.

Each class has a faint backdrop, which a linear layer can find, and a stripe pattern that turns
up anywhere and in either polarity, which takes convolutions. Integers and NumPy's frozen legacy
generator give every machine the same images.
"""

import numpy as np

from dlcg.contest.shape import Dataset, DataShape
from dlcg.datasets import store
from dlcg.datasets.store import Array, Arrays, Content
from dlcg.files import home

_BACKDROP, _CLUTTER, _NOISE, _STRIPES = 6, 32, 24, 44
_PATCH = 12
# Steps along the rows and the columns, in eighths of a stripe's period.
_DIRECTIONS = np.array(
    [(0, 4), (4, 0), (4, 4), (0, 2), (2, 0), (2, 2), (2, -2), (4, 2), (2, 4), (1, 1)]
)
_AT_A_TIME = 1000


def load(shape: DataShape) -> Dataset:
    folder = home() / "data" / f"practice-{shape.train_size}-{shape.test_size}"
    return store.open_or_make(
        folder,
        lambda: Content(Arrays(*_generate(shape.train_size, 1), *_generate(shape.test_size, 2))),
    )


def _generate(count: int, seed: int) -> tuple[Array, Array]:
    backdrops = _blocks(np.random.RandomState(0), len(_DIRECTIONS), _BACKDROP)
    random = np.random.RandomState(seed)
    labels = random.permutation(np.arange(count - 1, -1, -1) % len(_DIRECTIONS)).astype(np.int64)
    images = np.empty((count, 3, 32, 32), np.uint8)
    for start in range(0, count, _AT_A_TIME):
        some = labels[start : start + _AT_A_TIME]
        pixels = 128 + backdrops[some] + _blocks(random, len(some), _CLUTTER)
        pixels += random.randint(-_NOISE, _NOISE + 1, pixels.shape, np.int16)
        # A weaker patch of some other class's stripes makes the strongest one the clue.
        decoys = random.randint(0, len(_DIRECTIONS), len(some), np.int16)
        pixels += _stripes(random, some, _STRIPES // 2, _STRIPES)
        pixels += _stripes(random, decoys, 0, _STRIPES * 3 // 4)
        images[start : start + _AT_A_TIME] = pixels.clip(0, 255)
    return images, labels


def _blocks(random: np.random.RandomState, count: int, strength: int) -> Array:
    coarse = random.randint(-strength, strength + 1, (count, 3, 4, 4), np.int16)
    return coarse.repeat(8, axis=2).repeat(8, axis=3)


def _stripes(random: np.random.RandomState, classes: Array, weakest: int, strongest: int) -> Array:
    each = (len(classes), 1, 1, 1)
    top, left = random.randint(0, 32 - _PATCH + 1, (2, *each), np.int16)
    rows, columns = np.arange(32)[:, None] - top, np.arange(32) - left
    down, across = _DIRECTIONS[classes].T.reshape(2, *each)
    light = (rows * down + columns * across + random.randint(0, 8, each, np.int16)) % 8 < 4
    inside = (rows // _PATCH == 0) & (columns // _PATCH == 0)
    strength = random.randint(weakest, strongest + 1, each, np.int16)
    return np.where(inside, np.where(light, strength, -strength), 0)
