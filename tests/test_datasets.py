"""Each reader of public data, on small files in the real format."""

import gzip
import hashlib
import pickle
import shutil
import struct
import tarfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import torchvision
from made_data import made
from play import invoke, load_course

from dlcg import datasets
from dlcg.datasets import load_dataset, public
from dlcg.datasets.store import arrays_of
from dlcg.errors import BadInput, JudgeFault

pytestmark = pytest.mark.usefixtures("home")


def md5(path):
    return hashlib.md5(path.read_bytes()).hexdigest()


def pack(folder, archive):
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(folder, folder.name)
    return archive


def write_cifar_10(root, arrays, form):
    folder = root / f"cifar-10-batches-{form}"
    folder.mkdir(parents=True)
    train = zip(np.split(arrays.train_images, 5), np.split(arrays.train_labels, 5), strict=True)
    batches = {f"data_batch_{n}": batch for n, batch in enumerate(train, 1)}
    for name, (images, labels) in (batches | {"test_batch": arrays[2:]}).items():
        rows = images.reshape(len(images), -1)
        if form == "bin":
            np.column_stack([labels, rows]).astype(np.uint8).tofile(folder / f"{name}.bin")
        else:
            (folder / name).write_bytes(pickle.dumps({"data": rows, "labels": labels.tolist()}, 2))
    return folder


@pytest.fixture
def small_cifar(monkeypatch):
    arrays = made((3, 32, 32))
    monkeypatch.setitem(datasets.PUBLIC, "cifar-10", arrays.shape)
    monkeypatch.setattr(public, "CIFAR_10_DIGEST", arrays.digest)
    return arrays


@pytest.mark.parametrize("form", ["bin", "py"])
@pytest.mark.parametrize("given", ["folder", "root", "archive", "root with only the archive"])
def test_every_form_of_cifar_10_is_the_same_data(tmp_path, small_cifar, form, given):
    folder = write_cifar_10(tmp_path / "my data", small_cifar, form)
    archive = pack(folder, folder.with_name("cifar-10-x.tar.gz"))
    if given == "root with only the archive":
        shutil.rmtree(folder)
    path = {"folder": folder, "archive": archive}.get(given, folder.parent)
    assert invoke("data", "cifar-10", "--from", path).exit_code == 0
    assert arrays_of(load_dataset(load_course("classic"))).digest == small_cifar.digest


def test_the_first_use_downloads(tmp_path, small_cifar, serve, monkeypatch, home):
    archive = pack(write_cifar_10(tmp_path, small_cifar, "py"), tmp_path / public.CIFAR_10.name)
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setattr(public, "CIFAR_10", replace(public.CIFAR_10, checksum=checksum))
    monkeypatch.setenv("DLCG_MIRROR", serve_folder(serve, tmp_path))
    assert load_dataset(load_course("classic")).digest == small_cifar.digest
    assert not list(home.rglob("*.gz*"))


def serve_folder(serve, folder):
    return serve(partial(SimpleHTTPRequestHandler, directory=folder))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "lacks data_batch_2"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "data_batch_2.bin is not a batch"),
        (lambda file: file.write_bytes(file.read_bytes()[::-1]), "differ from CIFAR-10's"),
    ],
)
def test_a_bad_copy_is_refused_and_the_good_one_stays(tmp_path, small_cifar, spoil, cause):
    folder = write_cifar_10(tmp_path, small_cifar, "bin")
    invoke("data", "--from", folder)
    spoil(folder / "data_batch_2.bin")
    done = invoke("data", "cifar-10", "--from", folder)
    assert (done.exit_code, cause in done.stderr) == (2, True)
    assert datasets.stored_datasets()["cifar-10"] == "verified"


@pytest.mark.parametrize("keep", [0, 50, 100_000])
def test_a_truncated_archive_is_named(tmp_path, small_cifar, keep):
    archive = pack(write_cifar_10(tmp_path, small_cifar, "py"), tmp_path / "cut.tar.gz")
    archive.write_bytes(archive.read_bytes()[:keep])
    done = invoke("data", "cifar-10", "--from", archive)
    assert (done.exit_code, "cut.tar.gz is not a whole archive" in done.stderr) == (2, True)


def test_a_pickle_runs_no_code(tmp_path):
    (tmp_path / "data_batch_1").write_bytes(f"cos\nmkdir\n(V{tmp_path}/ran\ntR.".encode())
    assert "it asks to run os.mkdir" in invoke("data", "cifar-10", "--from", tmp_path).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["train_images.npy", "test_labels.npy", "checksums.json"])
@pytest.mark.parametrize("place", [20, -1])
def test_damage_is_named_with_its_remedy(tmp_path, small_cifar, home, name, place):
    folder = write_cifar_10(tmp_path, small_cifar, "bin")
    invoke("data", "cifar-10", "--from", folder)
    content = bytearray((file := home / "data/cifar-10" / name).read_bytes())
    content[place] ^= 1
    file.write_bytes(content)
    with pytest.raises(JudgeFault, match=f"{name} is damaged.*dlcg data cifar-10"):
        load_dataset(load_course("classic"))
    invoke("data", "cifar-10", "--from", folder)
    assert load_dataset(load_course("classic")).digest == small_cifar.digest


def test_cifar_100_has_its_fine_labels(tmp_path, monkeypatch):
    arrays, folder = made((3, 32, 32), classes=100), tmp_path / "cifar-100-python"
    folder.mkdir()
    for name, (images, labels) in {"train": arrays[:2], "test": arrays[2:]}.items():
        batch = {"data": images.reshape(len(images), -1), "fine_labels": labels.tolist()}
        (folder / name).write_bytes(pickle.dumps(batch | {"coarse_labels": [0] * len(images)}, 2))
        listed = [[name, md5(folder / name)]]
        monkeypatch.setattr(torchvision.datasets.CIFAR100, f"{name}_list", listed)
    archive = pack(folder, tmp_path / "cifar-100-python.tar.gz")
    assert public.read("cifar-100", arrays.shape, archive).digest == arrays.digest


def write_mnist(folder, name, arrays, monkeypatch, zipped=gzip.compress):
    folder.mkdir(parents=True)
    md5s = []
    for field, array in arrays._asdict().items():
        array = array.squeeze()
        part = "train" if "train" in field else "t10k"
        file = f"{part}-{field.split('_')[1]}-idx{array.ndim}-ubyte.gz"
        content = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
        content += array.astype(np.uint8).tobytes()
        (folder / file).write_bytes(zipped(content))
        md5s.append(hashlib.md5(content).hexdigest())
    monkeypatch.setitem(public.IDX_MD5S, name, md5s)
    return folder


def test_mnist_and_fashion_mnist_download_import_and_are_never_mixed_up(
    tmp_path, serve, monkeypatch
):
    digits, clothes = made((1, 28, 28)), made((1, 28, 28), seed=1)
    folder = write_mnist(tmp_path / "MNIST/raw", "mnist", digits, monkeypatch)
    write_mnist(tmp_path / "FashionMNIST/raw", "fashion-mnist", clothes, monkeypatch)
    assert public.read("mnist", digits.shape, tmp_path).digest == digits.digest
    assert public.read("fashion-mnist", digits.shape, tmp_path).digest == clothes.digest
    with pytest.raises(BadInput, match="differs from fashion-mnist's"):
        public.read("fashion-mnist", digits.shape, folder)
    monkeypatch.setenv("DLCG_MIRROR", serve_folder(serve, folder))
    assert public.fetch("mnist", digits.shape).digest == digits.digest


@pytest.mark.parametrize(
    "form", ["zipped again", "unzipped", "unzipped but named .gz", "dotted", "zip", "npz"]
)
def test_mnist_is_known_by_its_content(tmp_path, monkeypatch, form):
    digits = made((1, 28, 28))
    zipped = partial(gzip.compress, compresslevel=1, mtime=7) if form == "zipped again" else bytes
    path = write_mnist(tmp_path / "raw", "mnist", digits, monkeypatch, zipped)
    for file in list(path.iterdir()) if form in ("unzipped", "dotted") else ():
        file.rename(path / (file.stem.replace("-idx", ".idx") if form == "dotted" else file.stem))
    if form == "zip":
        path = Path(shutil.make_archive(tmp_path / "archive", "zip", path))
    if form == "npz":
        keras = zip(("x_train", "y_train", "x_test", "y_test"), digits, strict=True)
        np.savez(path := tmp_path / "mnist.npz", **{k: each.squeeze() for k, each in keras})
    assert public.read("mnist", digits.shape, path).digest == digits.digest


def test_practice_images_are_the_same_everywhere_and_mend_themselves():
    dataset = load_dataset(load_course("practice"))
    assert dataset.digest.startswith("bda0efd3356aa4d6")
    dataset.train_images.write_bytes(b"")
    assert arrays_of(load_dataset(load_course("practice"))).digest == dataset.digest
