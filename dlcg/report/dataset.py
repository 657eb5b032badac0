"""What was read of a data set, in words and as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dlcg.contest.shape import Dataset
from dlcg.datasets.own.sets import count_repeats
from dlcg.datasets.store import arrays_of
from dlcg.errors import BadInput
from dlcg.files import replacing
from dlcg.text import counted, for_terminal, table

_EXAMPLES, _MOST_ROWS = 10, 200
_SIDE, _GAP, _NAME_WIDTH = 64, 6, 180
_PAPER = (214, 222, 232)


def describe(title: str, dataset: Dataset, names: Sequence[str]) -> list[str]:
    shape, arrays = dataset.shape, arrays_of(dataset)
    channels, height, width = shape.image
    sentences = [
        f"{title} is verified: {shape.train_size:,} training and {shape.test_size:,} test images "
        f"in {dataset.train_images.parent}",
        f"Each is {height} pixels high and {width} wide, with {counted(channels, 'channel')}.",
        *dataset.notes,
    ]
    if repeats := count_repeats(arrays):
        verb = "repeats" if repeats == 1 else "repeat"
        sentences.append(f"{counted(repeats, 'test image')} {verb} an image of the training set.")
    counts = (np.bincount(labels, minlength=shape.classes) for labels in arrays[1::2])
    rows = [
        (str(number), name, f"{training:,}", f"{test:,}")
        for number, (name, training, test) in enumerate(zip(names, *counts, strict=True))
    ]
    header = ("Class", "Name", "Training", "Test")
    return [*map(for_terminal, sentences), "", *table(header, rows, right=(0, 2, 3))]


def draw(dataset: Dataset, names: Sequence[str], path: Path) -> None:
    """A row of training images for each class."""
    if path.suffix.lower() != ".png":
        raise BadInput(f"The picture is a PNG file, so call it {path.stem}.png.")
    images, labels, *_ = arrays_of(dataset)
    names, step = names[:_MOST_ROWS], _SIDE + _GAP
    sheet = Image.new("RGB", (_NAME_WIDTH + _EXAMPLES * step, _GAP + len(names) * step), _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    scale = _SIDE / max(images.shape[2:])
    size = max(1, round(images.shape[3] * scale)), max(1, round(images.shape[2] * scale))
    resampling = Image.Resampling.NEAREST if scale > 1 else Image.Resampling.BILINEAR
    for number, name in enumerate(names):
        top = _GAP + number * step
        caption = name if name == str(number) else f"{number}  {for_terminal(name)[:16]}"
        pen.text((_GAP, top + _SIDE // 3), caption, "black", font)
        for place, pixels in enumerate(images[np.flatnonzero(labels == number)[:_EXAMPLES]]):
            image = Image.fromarray(pixels[:3].transpose(1, 2, 0) if len(pixels) > 2 else pixels[0])
            sheet.paste(image.resize(size, resampling), (_NAME_WIDTH + place * step, top))
    with replacing(path) as file:
        sheet.save(file, "PNG")
