"""Reading image files, with a folder for each class."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from dlcg.contest.rules import Background, Data
from dlcg.datasets.own.arrays import Labelled
from dlcg.datasets.own.parts import Folder, require_room
from dlcg.datasets.progress import showing_progress
from dlcg.datasets.store import Array
from dlcg.errors import BadInput

_BACKGROUNDS: dict[Background, int] = {"white": 255, "black": 0, "grey": 128}
_LEAST_CONTRAST = 32
_AT_A_TIME = 64
# Small images take turns with the interpreter, so more threads would only wait.
_THREADS = min(4, os.cpu_count() or 1)


class _Block(NamedTuple):
    """Some images, as [count, channels, height, width]."""

    colours: Array
    opacity: Array | None

    def hidden_on(self, level: int) -> int:
        """How many images a background would swallow half of."""
        if self.opacity is None:
            return 0
        faint = (abs(self.colours.astype(int) - level) < _LEAST_CONTRAST).all(1, keepdims=True)
        lost, drawn = ((self.opacity * each).sum((1, 2, 3)) for each in (faint, 1))
        return int(((2 * lost > drawn) & (self.opacity < 255).any((1, 2, 3))).sum())

    def laid_on(self, level: int) -> Array:
        if self.opacity is None:
            return self.colours
        opacity = self.opacity.astype(int)
        mixed = (self.colours * opacity + level * (255 - opacity) + 127) // 255
        return _lean(mixed.astype(np.uint8))


class FolderReader:
    """The first set that has transparency settles the background for the next."""

    def __init__(self, data: Data) -> None:
        self._size, self._background = data.size, data.background

    def read(self, part: Folder) -> Labelled:
        by_class = part.files
        files = [file for each in by_class.values() for file in each]
        if not files:
            raise BadInput(f"{part} has no images in folders. Make a folder for each class.")
        blocks = list(self._blocks(part, files))
        notes: tuple[str, ...] = ()
        if any(block.opacity is not None for block in blocks):
            self._background = self._background or min(
                _BACKGROUNDS, key=lambda name: sum(b.hidden_on(_BACKGROUNDS[name]) for b in blocks)
            )
            notes = (f"Transparent pixels are {self._background}.",)
        pixels = [block.laid_on(_BACKGROUNDS[self._background or "white"]) for block in blocks]
        if any(each.shape[1] == 3 for each in pixels):
            pixels = [np.broadcast_to(each, (len(each), 3, *each.shape[2:])) for each in pixels]
        labels = np.arange(len(by_class), dtype=np.int64).repeat(list(map(len, by_class.values())))
        return Labelled(np.concatenate(pixels), labels, list(by_class), notes)

    def _blocks(self, part: Folder, files: list[str]) -> Iterator[_Block]:
        size = self._decoded(files[0]).size

        def block(start: int) -> _Block:
            content = bytearray()
            for file in files[start : start + _AT_A_TIME]:
                if (image := self._decoded(file)).size != size:
                    raise BadInput(
                        "{} is {}x{}, but {} is {}x{}. ".format(file, *image.size, files[0], *size)
                        + "Set `data.size`, as in `size: 32`, to bring every image to one size."
                    )
                content += image.tobytes()
            pixels = np.frombuffer(content, np.uint8).reshape(-1, *size[::-1], 4)
            pixels = pixels.transpose(0, 3, 1, 2)
            opacity = pixels[:, 3:]
            return _Block(_lean(pixels[:, :3]), opacity.copy() if opacity.min() < 255 else None)

        require_room(part, len(files), len(files) * math.prod(size))
        starts = range(0, len(files), _AT_A_TIME)
        with (
            showing_progress(f"Reading {part}", len(files), "{:,} images".format) as show,
            ThreadPoolExecutor(_THREADS) as pool,
        ):
            try:
                for start, each in zip(starts, pool.map(block, starts), strict=True):
                    require_room(part, len(files), len(files) * each.colours[0].size)
                    show(start + len(each.colours))
                    yield each
            finally:
                pool.shutdown(cancel_futures=True)

    def _decoded(self, file: str) -> Image.Image:
        """Upright, at the course's size, as RGBA."""
        try:
            with Image.open(file) as opened:
                if opened.mode.startswith(("I", "F")):
                    raise BadInput(f"{file} has more than 8 bits a pixel. Save it with 8.")
                if self._size:
                    # A JPEG can be decoded at a fraction of its size, many times faster.
                    opened.draft(None, (2 * max(self._size),) * 2)
                ImageOps.exif_transpose(opened, in_place=True)
                image = opened.convert("RGBA" if opened.has_transparency_data else "RGB")
        except BadInput:
            raise
        except Exception as error:  # Each of Pillow's decoders fails in its own way
            raise BadInput(f"{file} is not a readable image: {error}") from error
        if self._size:
            image = image.resize(self._size[::-1], Image.Resampling.BILINEAR)
        return image.convert("RGBA")


def _lean(colours: Array) -> Array:
    """With one channel, if all are grey."""
    return (colours[:, :1] if (colours == colours[:, :1]).all() else colours).copy()
