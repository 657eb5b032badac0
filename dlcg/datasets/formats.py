"""The file formats of the public data sets."""

import gzip
import io
import pickle
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from dlcg.datasets.store import Array

_CIFAR_IMAGE = (3, 32, 32)


def read_cifar_binary(content: bytes) -> tuple[Array, Array]:
    """Each record is a label's byte and then an image."""
    records = np.frombuffer(content, np.uint8).reshape(-1, 1 + 3 * 32 * 32)
    return records[:, 1:].reshape(-1, *_CIFAR_IMAGE), records[:, 0].astype(np.int64)


def read_cifar_pickle(content: bytes) -> tuple[Array, Array]:
    # NumPy warns about how Python 2 pickled a dtype.
    with warnings.catch_warnings(action="ignore"):
        batch = _ArraysOnly(io.BytesIO(content), encoding="latin1").load()
    batch = {key.decode() if isinstance(key, bytes) else key: batch[key] for key in batch}
    labels = batch["labels"] if "labels" in batch else batch["fine_labels"]
    images = np.asarray(batch["data"], np.uint8).reshape(-1, *_CIFAR_IMAGE)
    return images, np.asarray(labels, np.int64)


def read_idx(images: bytes, labels: bytes) -> tuple[Array, Array]:
    """MNIST's two gzipped files."""
    from torchvision.datasets.mnist import read_image_file, read_label_file

    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "images"), Path(folder, "labels")
        for path, content in zip(paths, (images, labels), strict=True):
            path.write_bytes(gzip.decompress(content))
        pixels = read_image_file(str(paths[0])).numpy()
        return pixels[:, None], read_label_file(str(paths[1])).numpy()


class _ArraysOnly(pickle.Unpickler):
    """A pickle may name any function to call. These few only make arrays."""

    _ALLOWED = frozenset(
        {"numpy.ndarray", "numpy.dtype", "_codecs.encode"}
        | {"numpy._core.multiarray._reconstruct", "numpy._core.numeric._frombuffer"}
    )

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")
        if f"{module}.{name}" not in self._ALLOWED:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return super().find_class(module, name)
