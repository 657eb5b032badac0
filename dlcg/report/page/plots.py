"""Where things go in the page's plots. The templates draw them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dlcg.contest.result import Result, Run
from dlcg.contest.rules import Unit
from dlcg.contest.standings import Board

Scale = Callable[[float], float]

# The edges of the plot, in a box of 440 by 420.
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 425, 14, 392
_MOST_TICKS = 6


class Plot(NamedTuple):
    x: Scale
    y: Scale
    ticks: list[int]
    frontier: list[Result]
    others: list[Result]
    edges: tuple[int, int, int] = (_LEFT, _RIGHT, _BOTTOM)


def length_against_accuracy(board: Board, unit: Unit) -> Plot | None:
    scored, frontier = board.reaching(0), board.frontier(unit)
    lengths = [*(result.length(unit) for result in scored), *board.published(unit).values()]
    if not lengths:
        return None
    accuracies = [*(result.accuracy or 0 for result in scored), *board.course.rules.tiers]
    margin = max((max(accuracies) - min(accuracies)) * 0.06, 0.1)
    y = _scale(min(accuracies) - margin, max(accuracies) + margin, _BOTTOM, _TOP)
    x, ticks = _length_axis(max(min(lengths), 1), max(*lengths, 1))
    best = {result.entry for result in frontier}
    return Plot(x, y, ticks, frontier, [each for each in scored if each.entry not in best])


def _length_axis(shortest: int, longest: int) -> tuple[Scale, list[int]]:
    round_numbers = [digit * 10**power for power in range(10) for digit in (1, 2, 5)]
    # One ungolfed entry must not squeeze the contest against the left edge.
    if longest > 5 * shortest:
        low, high = shortest / 1.5, longest * 1.2
        ticks = [each for each in round_numbers if low <= each <= high]
        return _scale(low, high, _LEFT, _RIGHT, math.log), ticks[:: len(ticks) // _MOST_TICKS + 1]
    margin = max((longest - shortest) / 8, 3)
    low, high = max(shortest - margin, 0), longest + margin / 2
    step = next(each for each in round_numbers if each * _MOST_TICKS >= high - low)
    ticks = list(range(math.ceil(low / step) * step, int(high) + 1, step))
    return _scale(low, high, _LEFT, _RIGHT), ticks


def _scale(low: float, high: float, start: int, end: int, warp: Scale = float) -> Scale:
    origin, stretch = warp(low), (end - start) / (warp(high) - warp(low))
    return lambda value: round(start + (warp(max(value, low)) - origin) * stretch, 1)


class LossChart(NamedTuple):
    low: float
    high: float
    epochs: int
    curves: list[str]
    """A polyline for each run, in a box of 100 by 100."""


def loss_chart(runs: Sequence[Run]) -> LossChart | None:
    losses = [loss for run in runs for loss in run.losses]
    if not losses:
        return None
    low, high, epochs = min(losses), max(losses), max(len(run.losses) for run in runs)

    def curve(run: Run) -> str:
        # One epoch is a level line, since a lone point would not be drawn.
        values = run.losses * 2 if len(run.losses) == 1 else run.losses
        return " ".join(
            f"{100 * epoch / max(epochs - 1, 1):.1f},{100 * (high - loss) / (high - low or 1):.1f}"
            for epoch, loss in enumerate(values)
        )

    return LossChart(low, high, epochs, [curve(run) for run in runs])
