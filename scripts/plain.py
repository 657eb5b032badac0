"""The script that players write without dlcg: PyTorch's CIFAR-10 tutorial, on the classic recipe.

Usage: plain.py ENTRY DATA_FOLDER DEVICE EPOCHS LOADER, where LOADER is a number of workers, or
`tensors` to hold the data on the device. It runs ENTRY with no sandbox.
"""

import runpy
import sys
from pathlib import Path

import numpy as np
import torch

BATCH = 100


def arrays(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    return np.load(folder / f"{part}_images.npy"), np.load(folder / f"{part}_labels.npy")


def with_loader(folder: Path, part: str, workers: int):
    from PIL import Image
    from torchvision import transforms

    images, labels = arrays(folder, part)
    images, labels = images.transpose(0, 2, 3, 1), labels.tolist()
    transform = transforms.Compose(
        [transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.5] * 3)]
    )

    class Dataset(torch.utils.data.Dataset):
        """The same work for each image as torchvision.datasets.CIFAR10."""

        def __len__(self):
            return len(labels)

        def __getitem__(self, index):
            return transform(Image.fromarray(images[index])), labels[index]

    loader = torch.utils.data.DataLoader(Dataset(), BATCH, part == "train", num_workers=workers)
    return lambda: loader


def as_tensors(folder: Path, part: str, device: str):
    images, labels = (torch.from_numpy(array).to(device) for array in arrays(folder, part))
    images = images.float().div_(255).sub_(0.5).div_(0.5)
    return lambda: (
        (images[i], labels[i]) for i in torch.randperm(len(labels), device=device).split(BATCH)
    )


def main(entry: str, folder: str, device: str, epochs: str, loader: str) -> None:
    torch.manual_seed(0)
    train, test = (
        as_tensors(Path(folder), part, device)
        if loader == "tensors"
        else with_loader(Path(folder), part, int(loader))
        for part in ("train", "test")
    )
    model = runpy.run_path(entry)["m"]()
    model(torch.zeros(2, 3, 32, 32))  # sizes the lazy layers
    model.to(device)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for _ in range(int(epochs)):
        for images, labels in train():
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(
                model(images.to(device)), labels.to(device)
            ).backward()
            optimiser.step()
    model.eval()
    with torch.no_grad():
        hits = [
            model(images.to(device)).argmax(1) == labels.to(device) for images, labels in test()
        ]
    print(100 * torch.cat(hits).float().mean().item())


if __name__ == "__main__":
    main(*sys.argv[1:])
