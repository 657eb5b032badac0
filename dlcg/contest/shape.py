"""What is known of a data set without looking at an image."""

from msgspec import Struct


class DataShape(Struct, frozen=True):
    image: tuple[int, int, int]
    """Channels, height and width."""
    classes: int
    train_size: int
    test_size: int


def batch_counts(size: int, batch: int) -> dict[int, int]:
    """How many batches of each size one pass over `size` images takes."""
    full, rest = divmod(size, batch)
    return {images: count for images, count in ((batch, full), (rest, 1)) if images and count}
