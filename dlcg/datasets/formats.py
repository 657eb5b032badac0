"""The file formats of the public data sets."""

import gzip
import io
import pickle
import struct
import warnings
from typing import Any

import numpy as np

from dlcg.datasets.store import Array

_CIFAR_IMAGE = (3, 32, 32)
MAX_FILE_BYTES = 2**28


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


def unzipped(content: bytes) -> bytes:
    """Names do not tell: a browser may unzip a download and leave it `.gz`."""
    is_zipped = content.startswith(b"\x1f\x8b")
    return gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES) if is_zipped else content


def read_idx(content: bytes) -> Array:
    """MNIST's format: a type code, the number of dimensions, their sizes and then the bytes."""
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)


def as_idx(array: Array) -> bytes:
    header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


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
