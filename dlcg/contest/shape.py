"""What is known of a data set without looking at an image."""

from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from dlcg.contest.rules import Rules


class DataShape(Struct, frozen=True):
    image: tuple[int, int, int]
    """Channels, height and width."""
    classes: int
    train_size: int
    test_size: int


@dataclass(frozen=True)
class Dataset:
    """A verified data set, as four .npy files."""

    shape: DataShape
    digest: str
    train_images: Path
    train_labels: Path
    test_images: Path
    test_labels: Path
    class_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def forward_calls(rules: Rules, shape: DataShape) -> dict[tuple[bool, int], int]:
    """How often a run calls the model, by whether it is training and by batch size."""
    training = _batch_counts(shape.train_size, rules.recipe.batch)
    evaluation = _batch_counts(shape.test_size, rules.recipe.batch)
    return {(True, batch): count * rules.recipe.epochs for batch, count in training.items()} | {
        (False, batch): count for batch, count in evaluation.items()
    }


def _batch_counts(size: int, batch: int) -> dict[int, int]:
    """How many batches of each size one pass over `size` images takes."""
    full, rest = divmod(size, batch)
    return {images: count for images, count in ((batch, full), (rest, 1)) if images and count}
