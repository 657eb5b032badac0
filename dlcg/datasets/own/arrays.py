"""Arrays of pixels and labels as people have them, from an .npz or a CSV file."""

import math
import unicodedata
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.lib import format as npy
lazy from PIL import Image

from dlcg.contest import limits
from dlcg.contest.rules import Data
from dlcg.datasets.own.parts import Archive, Part, opened_archive, require_room
from dlcg.datasets.progress import showing_progress
from dlcg.datasets.store import Array
from dlcg.errors import BadInput

_USUAL_CHANNELS = (1, 3, 4)
_VALUES_AT_A_TIME = 2**22
# Of a range's width. Resizing and rounding leave values a little outside it.
_SLACK = 1e-3


class Labelled(NamedTuple):
    images: Array
    """uint8, as [count, channels, height, width]."""
    labels: Array
    classes: list[str]
    notes: tuple[str, ...] = ()
    """What was decided in reading them."""


def read_archive(part: Archive, data: Data) -> Labelled:
    return labelled(part, *archive_arrays(part), data)


def archive_arrays(part: Archive) -> tuple[Array, Array]:
    with opened_archive(part.path) as archive:

        def read(name: str) -> Array:
            with archive.open(f"{name}.npy") as file:
                is_first = npy.read_magic(file) == (1, 0)
                header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
                shape, _, kind = header(file)
                require_room(part, math.prod(shape[:1]), math.prod(shape) * kind.itemsize)
                file.seek(0)
                return npy.read_array(file, allow_pickle=False)

        return read(part.images), read(part.labels)


def labelled(part: Part, values: Array, labels: Array, data: Data) -> Labelled:
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3, 4) or not values.size:
        raise BadInput(
            f"{part}: images must be numbers in 2 to 4 dimensions, "
            f"not {values.dtype} {list(values.shape)}."
        )
    numbers, classes = _classes(part, labels, len(values))
    values = _channels_first(part, values, data)
    if data.size:
        require_room(part, len(values), math.prod((*values.shape[:2], *data.size)))
    notes: tuple[str, ...] = ()
    if values.dtype != np.uint8 or data.range:
        black, white = _range(part, values, data.range)
        values = _as_bytes(values, black, white)
        notes = (f"In {part.path.name}, {black:g} is black and {white:g} is white.",)
    if data.size and values.shape[2:] != data.size:
        values = _resized(part, values, data.size)
    return Labelled(values, numbers, classes, notes)


def _classes(part: Part, labels: Array, count: int) -> tuple[Array, list[str]]:
    """Whole numbers are the classes' own. Names are numbered in sorted order."""
    if labels.ndim not in (1, 2) or len(labels) != count or not labels.size:
        raise BadInput(
            f"{part}: there must be a label for each of the {count:,} images, "
            f"but the labels are {list(labels.shape)}."
        )
    if labels.size > count:
        if not (np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()):
            raise BadInput(f"{part}: each image needs one label, or a row with a single 1 in it.")
        labels = labels.argmax(axis=1)
    labels = labels.reshape(-1)
    if labels.dtype.kind in "SU":
        labels = np.strings.decode(labels, errors="replace") if labels.dtype.kind == "S" else labels
        with suppress(ValueError):
            labels = labels.astype(float)
    if labels.dtype.kind == "U":
        named = [unicodedata.normalize("NFC", name) for name in labels.tolist()]
        names, numbers = np.unique(named, return_inverse=True)
        if len(names) <= limits.DATA_CLASSES:
            _refuse_slips(part, dict(zip(names.tolist(), np.bincount(numbers), strict=True)))
            return numbers.astype(np.int64), names.tolist()
    elif labels.dtype.kind in "biuf" and np.isin(labels, np.arange(limits.DATA_CLASSES)).all():
        numbers = labels.astype(np.int64)
        return numbers, list(map(str, range(numbers.max() + 1)))
    raise BadInput(
        f"{part}: each label must be an integer from 0 to {limits.DATA_CLASSES - 1:,}, "
        f"or one of at most {limits.DATA_CLASSES:,} names."
    )


def _refuse_slips(part: Part, counts: dict[str, int]) -> None:
    """A mistyped label would pass for a class of its own."""
    words = {name: count for name, count in counts.items() if not name.isdecimal()}
    if words and 10 * sum(words.values()) < sum(counts.values()):
        raise BadInput(f"{part} has the label `{next(iter(words))}` among numbers. Correct it.")
    seen: dict[str, str] = {}
    for name in words:
        folded = unicodedata.normalize("NFKC", name).casefold().rstrip(". ")
        if len(folded) > 1 and (twin := seen.setdefault(folded, name)) != name:
            raise BadInput(
                f"{part} has the labels `{twin}` and `{name}`. Spell one class in one way, "
                "and two in clearly different ways."
            )


def _channels_first(part: Part, values: Array, data: Data) -> Array:
    is_last = data.channels == "last"
    if values.ndim == 2:
        channels, *sides = _image_of(part, values.shape[1], data)
        values = values.reshape(-1, *((*sides, channels) if is_last else (channels, *sides)))
    elif values.ndim == 3:
        return values[:, None]
    elif not data.channels:
        is_last = values.shape[3] in _USUAL_CHANNELS
        if is_last == (values.shape[1] in _USUAL_CHANNELS):
            raise BadInput(
                f"{part}: in {list(values.shape)} it is not plain which size is the channels. "
                "Set `data.channels` to first or last."
            )
    return values.transpose(0, 3, 1, 2) if is_last else values


def _image_of(part: Part, width: int, data: Data) -> tuple[int, int, int]:
    """The shape of an image that is stored as one row."""
    shapes = [(channels, *data.size) for channels in (1, 3)] if data.size else []
    shapes += [(c, math.isqrt(width // c), math.isqrt(width // c)) for c in (1, 3)]
    shape = next((shape for shape in shapes if math.prod(shape) == width), None)
    if shape is None:
        raise BadInput(
            f"{part}: a row of {width:,} pixel values is no square image. Set `data.size` to its "
            "[height, width], or remove the columns that are neither pixels nor the label."
        )
    if shape[0] > 1 and not data.channels:
        raise BadInput(
            f"{part}: a row of {width:,} values is a colour image, in either of two orders. Set "
            "`data.channels` to first if all the red comes first, or to last for red, green, blue "
            "in turn."
        )
    return shape


def _range(part: Part, values: Array, given: tuple[float, float] | None) -> tuple[float, float]:
    lowest, highest = float(values.min()), float(values.max())
    if not math.isfinite(lowest + highest):
        raise BadInput(f"{part} has pixels that are NaN or infinite.")
    ranges = [given] if given else [(0, 1), (-1, 1)]
    # Small fractions above 1 are more likely standardised than very dark.
    if not given and (highest > 127 or all((block % 1 == 0).all() for block in _blocks(values))):
        ranges.append((0, 255))
    for black, white in ranges:
        slack = _SLACK * (white - black)
        if black - slack <= lowest and highest <= white + slack:
            return black, white
    problem = "which is outside `data.range`" if given else "and so their range is not plain"
    raise BadInput(
        f"{part} has pixels from {lowest:g} to {highest:g}, {problem}. "
        "Set `data.range` to the values of [black, white]."
    )


def _blocks(values: Array) -> list[Array]:
    return np.array_split(values, min(len(values), values.size // _VALUES_AT_A_TIME + 1))


def _as_bytes(values: Array, black: float, white: float) -> Array:
    pixels = np.empty(values.shape, np.uint8)
    for block, target in zip(_blocks(values), _blocks(pixels), strict=True):
        target[:] = ((block.astype(float) - black) * (255 / (white - black))).round().clip(0, 255)
    return pixels


def _resized(part: Part, images: Array, size: tuple[int, int]) -> Array:
    resized = np.empty((*images.shape[:2], *size), np.uint8)
    with showing_progress(f"Resizing {part}", len(images), "{:,} images".format) as show:
        for number, image in enumerate(images):
            for channel, plane in enumerate(map(Image.fromarray, image)):
                scaled = plane.resize(size[::-1], Image.Resampling.BILINEAR)
                resized[number, channel] = np.asarray(scaled)
            show(number + 1)
    return resized
