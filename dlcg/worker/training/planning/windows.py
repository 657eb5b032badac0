"""Which inputs each output sees along one axis, for convolutions and pooling."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dlcg.kernels.memory import Array, outer_sum
from dlcg.worker.training.planning.tape import Unsupported

OUTPUT, TAP, INPUT = range(3)
_MAX_PAIRS = 2**20


class Window(NamedTuple):
    links: Array
    """A row of an output, a tap and an input for each pair that meets. Padding has none."""
    sizes: tuple[int, int, int]
    padded: Window | None = None
    """If there is padding, the same window over an input that holds it, after `margin` zeros."""
    margin: int = 0

    def transposed(self) -> Window:
        outputs, taps, inputs = self.sizes
        return Window(self.links[:, ::-1], (inputs, taps, outputs))


def sliding(
    outputs: int, taps: int, inputs: int, stride: int, padding: int, dilation: int
) -> Window:
    output, tap = _pairs(outputs, taps)
    source = output * stride + tap * dilation - padding
    links = np.stack([output, tap, source], axis=1)
    inside = (source >= 0) & (source < inputs)
    if inside.all():
        return Window(links, (outputs, taps, inputs))
    wider = (outputs, taps, padding + max(inputs, int(source.max()) + 1))
    padded = Window(links + np.array([0, 0, padding]), wider)
    return Window(links[inside], (outputs, taps, inputs), padded, padding)


def adaptive(outputs: int, inputs: int) -> Window:
    taps = inputs // outputs + 2
    output, tap = _pairs(outputs, taps)
    source = output * inputs // outputs + tap
    links = np.stack([output, tap, source], axis=1)
    return Window(links[source * outputs < (output + 1) * inputs], (outputs, taps, inputs))


def _pairs(outputs: int, taps: int) -> Array:
    if outputs * taps > _MAX_PAIRS:
        raise Unsupported
    return np.indices((outputs, taps)).reshape(2, -1)


class Region(NamedTuple):
    """Members that all meet the same pattern, so that one contraction serves them.

    The offsets are along three sides. A member has its own on the first side. Each of its terms
    has one on the second, and one on the third that counts from the member's base.
    """

    members: Array
    bases: Array
    fixed: Array
    moving: Array


def regions(
    windows: Sequence[Window], sides: tuple[int, int, int], strides: Sequence[Sequence[int]]
) -> Iterator[Region]:
    """Without padding or stride there is one. `strides` has, for each side, each axis's stride."""
    member, fixed, moving = (strides[side] for side in sides)
    for along_axes in itertools.product(*(_along_one_axis(window, sides) for window in windows)):
        yield Region(
            *(
                outer_sum(
                    *(each[part] * step for each, step in zip(along_axes, steps, strict=True))
                )
                for part, steps in enumerate((member, moving, fixed, moving))
            )
        )


def count_regions(windows: Sequence[Window], sides: tuple[int, int, int]) -> int:
    return int(np.prod([len(_along_one_axis(window, sides)) for window in windows]))


def _along_one_axis(window: Window, sides: tuple[int, int, int]) -> list[Region]:
    terms: list[list[tuple[int, int]]] = [[] for _ in range(window.sizes[sides[0]])]
    for member, fixed, moving in sorted(window.links[:, sides].tolist()):
        terms[member].append((fixed, moving))
    alike: dict[tuple[tuple[int, int], ...], list[tuple[int, int]]] = defaultdict(list)
    for member, pairs in enumerate(terms):
        base = pairs[0][1] if pairs else 0
        alike[tuple((fixed, moving - base) for fixed, moving in pairs)].append((member, base))
    return [
        Region(*np.array(members).T, *np.array(pattern, np.int64).reshape(-1, 2).T)
        for pattern, members in alike.items()
    ]
