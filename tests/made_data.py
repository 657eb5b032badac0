"""Small random data sets, and the forms in which organisers keep them."""

import numpy as np
from PIL import Image

from dlcg.datasets.store import Arrays


def made(image, classes=10, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (120, *image), np.uint8)
    labels = np.arange(120) % classes
    return Arrays(pixels[:100], labels[:100], pixels[100:], labels[100:])


def write_folder(root, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        folder = root / f"クラス {label:02}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0).squeeze()).save(folder / f"{number}.PNG")
        for litter in ("._0.png", ".DS_Store", "Thumbs.db"):
            (folder / litter).write_text("litter")


def write_folders(root, arrays, names=("train", "test")):
    write_folder(root / names[0], *arrays[:2])
    write_folder(root / names[1], *arrays[2:])


def write_npz(root, arrays, layout=np.asarray):
    np.savez(root / "train.npz", images=layout(arrays[0]), labels=arrays[1])
    np.savez(root / "test.npz", images=layout(arrays[2]), labels=arrays[3])
