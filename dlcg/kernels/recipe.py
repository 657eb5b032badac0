"""The kernels of a course's recipe: drawing a batch, the loss and the optimisers."""

from collections.abc import Sequence

from dlcg.kernels.kernel import Bytes, Call, Crew, Doubles, Float, Floats, Int, Longs, Table, kernel
from dlcg.kernels.language import (
    DOUBLE,
    FLOAT,
    WORD,
    Variable,
    fma,
    lane_numbers,
    loop,
    maximum,
    minimum,
    sqrt,
    when,
    where,
    writing,
    zeros,
)
from dlcg.kernels.maths import exp, log
from dlcg.kernels.memory import Array, Buffer, OutOfBounds, grid, table

SETTINGS = ("rate", "momentum", "weight_decay", "momentum_correction", "square_correction")
"""What `update` reads from its settings. The corrections are 1 less each beta to the step."""
ADAM_BETA, _ADAM_EPSILON = 0.999, 1e-8


def draw_batch(
    crew: Crew, pixels: Array, levels: Buffer, draws: Buffer, images: int, shift: int, out: Buffer
) -> Call:
    """Lay out the images that `draws` names, with their channels last.

    A row of `draws` is an image's index, whether it flips, and the corner of its crop when padded
    by `shift`. `levels` holds the value of each byte in each channel.
    """
    count, channels, height, width = pixels.shape
    lanes = crew.target.lanes
    blocks = -(-images // lanes)
    pitch = out.size // (blocks * height * width * lanes)
    if pitch < channels or pixels.dtype != "uint8" or not pixels.flags.c_contiguous:
        raise OutOfBounds("the images do not fit their batch")
    return _draw_batch(
        crew.ranges(height, channels * width * lanes, blocks),
        pixels=pixels,
        levels=levels.reach(width=256 * channels),
        draws=draws.reach(width=4 * images),
        out=out.reach(),
        count=count,
        images=images,
        channels=channels,
        height=height,
        width=width,
        pitch=pitch,
        shift=shift,
    )


@kernel()
def _draw_batch(
    task: Table,
    pixels: Bytes,
    levels: Floats,
    draws: Longs,
    out: Floats,
    count: Int,
    images: Int,
    channels: Int,
    height: Int,
    width: Int,
    pitch: Int,
    shift: Int,
) -> None:
    block, first, stop = task.row(0, 3)
    lanes, step = writing.lanes, pitch * writing.lanes
    # The images lie far apart, so each line would otherwise be waited for in turn.
    for image in loop(block * lanes, minimum((block + 1) * lanes, images)):
        for plane in loop(draws[4 * image] * channels, (draws[4 * image] + 1) * channels):
            for offset in loop(first * width, stop * width + 64, 64):
                pixels.prefetch(plane * height * width + offset)
    for y in loop(first, stop):
        row = out + (block * height + y) * width * step
        with when((shift > 0) | ((block + 1) * lanes > images)):
            for offset in loop(0, width * step, lanes):
                row.store(offset, zeros())
        for image in loop(block * lanes, minimum((block + 1) * lanes, images)):
            index, flips, top, left = draws.row(image, 4)
            source_y, move = y + top - shift, left - shift
            # Draws change with every step, so they are held inside the images here.
            with when((source_y >= 0) & (source_y < height) & (index >= 0) & (index < count)):
                start, end = maximum(-move, 0), minimum(width - move, width)
                stride = where(flips > 0, -step, step)
                target = row + (where(flips > 0, (width - 1) * step, 0) + image - block * lanes)
                for channel in loop(channels):
                    source = pixels + (((index * channels + channel) * height + source_y) * width)
                    level, place = levels + channel * 256, target + channel * lanes
                    for x in loop(start, end):
                        place[x * stride] = level[source[x + move]]


def cross_entropy(
    crew: Crew,
    images: int,
    scores: Buffer,
    slots: Array,
    labels: Buffer,
    smoothing: float,
    losses: Buffer,
    gradient: Buffer,
) -> Call:
    """Add each image's loss to its place in `losses`, and give the gradient of their mean."""
    lanes = crew.target.lanes
    blocks = -(-images // lanes)
    reach = (grid((blocks, scores.size // blocks)), slots * lanes)
    return _cross_entropy(
        crew.ranges(1, 40 * len(slots), blocks),
        scores=scores.reach(*reach, width=lanes),
        gradient=gradient.reach(*reach, width=lanes),
        labels=labels.reach(width=blocks * lanes),
        losses=losses.reach(width=blocks * lanes),
        offsets=table(slots * lanes),
        classes=len(slots),
        images=images,
        block=scores.size // blocks,
        smoothing=smoothing,
    )


@kernel()
def _cross_entropy(
    task: Table,
    scores: Floats,
    gradient: Floats,
    labels: Floats,
    losses: Doubles,
    offsets: Table,
    classes: Int,
    images: Int,
    block: Int,
    smoothing: Float,
) -> None:
    scores, gradient = scores + task[0] * block, gradient + task[0] * block
    first = task[0] * writing.lanes
    label = labels.load(first)
    greatest = Variable(scores.load(offsets[0]))
    for each in loop(classes):
        greatest.value = maximum(greatest.value, scores.load(offsets[each]))
    total, of_label, of_all = (Variable(zeros()) for _ in range(3))
    for each in loop(classes):
        score = scores.load(offsets[each]) - greatest.value
        gradient.store(offsets[each], weight := exp(score))
        total.value += weight
        of_label.value = where(label.equals(each.to(FLOAT)), score, of_label.value)
        of_all.value += score
    share = smoothing / classes.to(FLOAT)
    for each in loop(classes):
        wanted = where(label.equals(each.to(FLOAT)), (1 - smoothing) + share, share)
        error = gradient.load(offsets[each]) / total.value - wanted
        gradient.store(offsets[each], error / images.to(FLOAT))
    # Without smoothing, a score of minus infinity for another class costs nothing.
    smoothed = where(smoothing > 0, of_all.value * share, 0)
    loss = log(total.value) - fma(of_label.value, 1 - smoothing, smoothed)
    real = lane_numbers() + first.to(WORD) < images.to(WORD)
    losses.store(first, losses.load(first) + where(real, loss, 0).to(DOUBLE))


def update(
    crew: Crew, optimiser: str, settings: Buffer, gradient: Buffer, state: Sequence[Buffer]
) -> Call:
    """One step of a variant of `_update`. `state` is the weights, momenta and squares."""
    weights, momenta, squares = (each.reach(width=gradient.size) for each in state)
    return _update(
        crew.ranges(gradient.size // crew.target.lanes, 6),
        optimiser,
        settings=settings.reach(width=len(SETTINGS)),
        gradients=gradient.reach(),
        weights=weights,
        momenta=momenta,
        squares=squares,
    )


@kernel(lambda target: ("sgd", "nesterov", "adam", "adamw"))
def _update(
    task: Table,
    settings: Floats,
    gradients: Floats,
    weights: Floats,
    momenta: Floats,
    squares: Floats,
    variant: str,
) -> None:
    rate, momentum, decay, momentum_correction, square_correction = settings.row(0, len(SETTINGS))
    for offset in loop(task[1] * writing.lanes, task[2] * writing.lanes, writing.lanes):
        weight, gradient, velocity = (each.load(offset) for each in (weights, gradients, momenta))
        if variant == "adamw":
            weight *= 1 - rate * decay
        else:
            gradient = fma(weight, decay, gradient)
        if variant in ("adam", "adamw"):
            velocity = fma(gradient - velocity, 1 - momentum, velocity)
            square = fma(gradient * gradient, 1 - ADAM_BETA, squares.load(offset) * ADAM_BETA)
            squares.store(offset, square)
            spread = fma(sqrt(square), 1 / sqrt(square_correction), _ADAM_EPSILON)
            change = velocity * (1 / momentum_correction) / spread
        else:
            velocity = fma(velocity, momentum, gradient)
            change = fma(velocity, momentum, gradient) if variant == "nesterov" else velocity
        momenta.store(offset, velocity)
        weights.store(offset, fma(change, -rate, weight))
