"""An organiser's own data, in every form that it comes in."""

import os
import zipfile

import numpy as np
import pytest
from made_data import made, write_folder, write_folders, write_npz
from PIL import Image
from play import LINEAR, TINY_RULES, load_course

from dlcg.contest import limits
from dlcg.contest.shape import DataShape
from dlcg.datasets import load_dataset, shape_of
from dlcg.datasets.store import arrays_of
from dlcg.errors import BadInput

pytestmark = pytest.mark.usefixtures("home")
PRACTICE = "{name: practice, train_size: 250, test_size: 130}"
GREY, COLOUR = made((1, 6, 6)), made((3, 9, 7), classes=12)
# What 0.1.0 made of them.
DIGESTS = {1: "d68cedab60de8090", 3: "12311bb58beca6a4"}
KERAS = ("x_train", "y_train", "x_test", "y_test")


@pytest.fixture
def here(contest):
    return contest.root / "rules"


@pytest.fixture
def load(contest):
    def load(keys):
        rules = TINY_RULES.replace(PRACTICE, f"{{name: own, {keys}}}")
        return load_dataset(load_course(contest.write("rules/tiny.yaml", rules)))

    return load


def pairs(images, labels):
    return sorted(zip(map(np.ndarray.tobytes, images), labels.tolist(), strict=True))


@pytest.mark.parametrize("arrays", [GREY, COLOUR], ids=["grey", "colour"])
def test_two_sets_are_the_same_in_every_form_and_not_in_order_of_class(here, load, arrays):
    write_folders(here, arrays)
    found = [load("train: train, test: test")]
    for layout in (np.squeeze, lambda images: images.transpose(0, 2, 3, 1), np.asarray):
        write_npz(here, arrays, layout)
        found.append(load("train: train.npz, test: test.npz"))
    assert {each.digest[:16] for each in found} == {DIGESTS[arrays.shape.image[0]]}
    stored = arrays_of(found[0])
    assert stored.shape == arrays.shape
    assert stored.test_labels.tolist() != sorted(stored.test_labels)
    assert pairs(*stored[:2]) == pairs(*arrays[:2])


@pytest.mark.parametrize("names", [("train", "test"), ("Training", "val")])
@pytest.mark.parametrize("keys", ["train: all", "train: all, test: all"])
def test_a_folder_that_holds_the_splits(here, load, names, keys):
    write_folders(here / "all", GREY, names)
    assert load(keys).digest.startswith(DIGESTS[1])


def test_test_comes_before_val_which_is_the_validation_set(contest, here, load):
    write_folders(here / "all", GREY)
    write_folder(here / "all/val", *made((1, 6, 6), seed=1)[:2])
    assert load("train: all, test: all, validation: all").shape.test_size == 20
    assert load_dataset(load_course(here / "tiny.yaml").on_validation).shape.test_size == 100


def test_train_may_be_a_class(here, load):
    write_folder(here / "all", GREY[0], GREY[1] % 2)
    (here / "all/クラス 00").rename(here / "all/train")
    assert load("train: all").class_names == ("train", "クラス 01")


def test_one_folder_is_split_by_class_whatever_its_files_are_called(here, load):
    labels = np.repeat([0, 1, 2, 3], [70, 25, 4, 1])
    write_folder(here / "a", GREY[0], labels)
    write_folder(here / "b", GREY[0][::-1], labels[::-1])
    stored = arrays_of(dataset := load("train: a"))
    assert np.bincount(stored.test_labels).tolist() == [14, 5, 1]
    assert sorted(pairs(*stored[:2]) + pairs(*stored[2:])) == pairs(GREY[0], labels)
    assert dataset.digest == load("train: b").digest
    assert dataset.digest.startswith("9464e54fab1def11")


def test_copies_of_an_image_stay_on_one_side_of_a_split(here, load):
    np.savez(here / "all.npz", images=GREY[0].repeat(3, axis=0), labels=GREY[1].repeat(3))
    stored = arrays_of(load("train: all.npz"))
    assert len(stored.test_labels) == 60
    assert not set(pairs(*stored[:2])) & set(pairs(*stored[2:]))


@pytest.mark.parametrize(
    ("names", "pixels", "labels", "keys"),
    [
        (KERAS, np.squeeze, np.asarray, ""),
        (("X_train", "Y_train", "X_val", "Y_val"), np.asarray, lambda y: np.eye(10)[y], ""),
        (("train_images", "train_labels", "test_images", "test_labels"), np.squeeze, np.vstack, ""),
        (KERAS, lambda x: (x / 255).astype(np.float16), np.float32, ""),
        (KERAS, lambda x: x / 127.5 - 1, lambda y: np.array(list("abcdefghij"))[y], ""),
        (KERAS, np.float32, lambda y: y.astype("S"), ""),
        (KERAS, lambda x: x.reshape(len(x), -1).astype(int), np.asarray, ""),
        (KERAS, lambda x: x.astype(np.uint16) * 257, np.asarray, ", range: [0, 65535]"),
    ],
    ids=["Keras", "one-hot", "MedMNIST", "0 to 1", "-1 to 1", "0 to 255", "flat", "16 bits"],
)
def test_a_single_npz(here, load, names, pixels, labels, keys):
    arrays = (pixels(GREY[0]), labels(GREY[1]), pixels(GREY[2]), labels(GREY[3]))
    np.savez(here / "all.npz", **dict(zip(names, arrays, strict=True)))
    assert load(f"train: all.npz{keys}").digest.startswith(DIGESTS[1])


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"images": np.linspace(-2, 2.5, 20 * 63).reshape(20, 9, 7)}, "-2 to 2.5.*`data.range`"),
        ({"images": np.linspace(0, 5.5, 20 * 63).reshape(20, 9, 7)}, "0 to 5.5.*`data.range`"),
        ({"images": np.full((20, 9, 7), np.nan)}, "NaN"),
        ({"images": np.zeros((20, 3, 7, 3), np.uint8)}, "`data.channels`"),
        ({"images": np.zeros((20, 48), np.uint8)}, "`data.channels`"),
        ({"images": np.zeros((20, 63), np.uint8)}, "`data.size`"),
        ({"images": np.zeros((20, 3, 9, 8), np.uint8)}, r"are \[3, 9, 8\].*`data.size`"),
        ({"images": np.zeros((0, 9, 7), np.uint8)}, "images must be"),
        ({"labels": np.zeros(19, int)}, "for each of the 20 images"),
        ({"labels": np.ones((20, 3), int)}, "needs one label"),
        ({"labels": np.full(20, -1)}, "an integer from 0"),
        ({"labels": np.full(20, 0.5)}, "an integer from 0"),
        ({"labels": np.array(["cat", "Cat"] * 10)}, "`Cat` and `cat`"),
        ({"labels": np.full(20, 12)}, "has the class 12"),
        ({"labels": np.full(20, None)}, "not a readable .npz"),
    ],
)
def test_a_bad_npz_names_its_fault(here, load, changed, cause):
    write_npz(here, COLOUR)
    np.savez(here / "test.npz", **{"images": COLOUR[2], "labels": COLOUR[3]} | changed)
    with pytest.raises(BadInput, match=f"test.npz.*{cause}"):
        load("train: train.npz, test: test.npz")


def as_csv(images, labels, row, header=""):
    rows = zip(labels, (image.reshape(-1).tolist() for image in images), strict=True)
    return header + "".join(row(n, label, pixels) + "\n" for n, (label, pixels) in enumerate(rows))


def joined(cells, separator=","):
    return separator.join(map(str, cells))


PIXELS = [f"pixel{number}" for number in range(36)]
TABLES = {
    "Kaggle": (lambda n, y, x: joined([y, *x]), joined(["label", *PIXELS]) + "\n"),
    "no header": (lambda n, y, x: joined([y, *x]), ""),
    "label last": (lambda n, y, x: joined([*x, y], "\t"), ""),
    "pandas": (lambda n, y, x: joined([n, *x, y]), joined(["", *range(36), "Target"]) + "\n"),
    "shuffled": (
        lambda n, y, x: joined([*x[::-1], y, "check this" * (n == 3)]),
        joined([*PIXELS[::-1], "label", "notes"]) + "\n",
    ),
    "numbered": (lambda n, y, x: joined([y, *x]), joined(range(37)) + "\n"),
    "names": (lambda n, y, x: joined([f'"{"abcdefghij"[y]}, yes"', *x]), ""),
    "savetxt": (lambda n, y, x: joined(f"{each:.18e}" for each in [y, *x]), ""),
    "spreadsheet": (
        lambda n, y, x: joined([y, *(f"{p / 255:.4f}".replace(".", ",") for p in x)], ";") + ";\r",
        "\ufeffMy digits;;;\r\n;;;\r\n" + joined(["Ziffer", *PIXELS], ";") + "\r\n",
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_csv(here, load, form):
    (here / "a.csv").write_text(as_csv(*GREY[:2], *TABLES[form]), "utf-8")
    (here / "b.csv").write_text(as_csv(*GREY[2:], *TABLES[form]), "utf-8")
    assert load("train: a.csv, test: b.csv").digest.startswith(DIGESTS[1])


@pytest.mark.parametrize(("channels", "order"), [("first", (0, 1, 2, 3)), ("last", (0, 2, 3, 1))])
def test_a_csv_of_colour_images(here, load, channels, order):
    for name, (images, labels) in {"a": COLOUR[:2], "b": COLOUR[2:]}.items():
        (here / f"{name}.csv").write_text(
            as_csv(images.transpose(order), labels, *TABLES["no header"])
        )
    dataset = load(f"train: a.csv, test: b.csv, size: [9, 7], channels: {channels}")
    assert dataset.digest.startswith(DIGESTS[3])


def test_a_label_column_that_is_not_plain_is_asked_for(here, load):
    (here / "a.csv").write_text(as_csv(GREY[0] // 128, GREY[1], *TABLES["no header"]))
    with pytest.raises(BadInput, match=r"`data\.label`"):
        load("train: a.csv")
    stored = arrays_of(load("train: a.csv, label: first"))
    assert (stored.shape.classes, np.unique(stored.train_images).tolist()) == (10, [0, 255])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"1,2,3", "line 102: it has 3 cells"),
        (b"1,x" + b",0" * 35, "line 102, column 2: `x`"),
        (b",0" * 36, "line 102: it has no label"),
        (b"n/a" + b",0" * 36, "the label `n/a` among numbers"),
        (b"\xe9" + b",0" * 36, "not UTF-8"),
    ],
)
def test_a_bad_row_is_named(here, load, line, cause):
    (here / "a.csv").write_bytes(as_csv(*GREY[:2], *TABLES["Kaggle"]).encode() + line)
    with pytest.raises(BadInput, match=f"a.csv.*{cause}"):
        load("train: a.csv")


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(
    ("inks", "keys", "ground"),
    [
        ((0, 0), "", 255),
        ((255, 255), "", 0),
        ((0, 255), "", 128),
        ((0, 0), ", background: gray", 128),
    ],
)
def test_strokes_on_a_transparent_ground_survive(here, load, mode, inks, keys, ground):
    strokes, expected = GREY[0][:20, 0] > 128, []
    for number, drawn in enumerate(strokes):
        ink = inks[number % 2]
        image = Image.fromarray(drawn.astype(np.uint8))
        image.putpalette([ink] * 6)
        image.info["transparency"] = 0
        (folder := here / f"all/{number % 2}").mkdir(parents=True, exist_ok=True)
        (image if mode == "P" else image.convert("RGBA").convert(mode)).save(
            folder / f"{number}.png"
        )
        expected.append(np.where(drawn, ink, ground).astype(np.uint8).tobytes())
    stored = arrays_of(load(f"train: all{keys}"))
    assert sorted(each.tobytes() for each in (*stored[0], *stored[2])) == sorted(expected)


def test_mixed_sizes_are_brought_to_one_and_upright(here, load):
    exif = Image.Exif()
    exif[0x0112] = 3
    for number in range(10):
        image = Image.new("RGB", (40 + 90 * number, 300 - 9 * number), (0, 0, 20 * number))
        image.paste("red", (0, 0, image.width, image.height // 2))
        (folder := here / f"all/{number % 2}").mkdir(parents=True, exist_ok=True)
        image.rotate(180).save(folder / f"{number}.jpg", exif=exif)
    with pytest.raises(BadInput, match=r"2\.jpg is 220x282.*0\.jpg is 40x300.*`data\.size`"):
        load("train: all")
    stored = arrays_of(load("train: all, size: [8, 6]"))
    assert stored.shape == DataShape((3, 8, 6), 2, 8, 2)
    assert stored.train_images[:, 0, 0].min() > 240 > 15 > stored.train_images[:, 0, -1].max()


def test_arrays_are_resized_as_images_are(here, load):
    write_folders(here, COLOUR)
    write_npz(here, COLOUR)
    resized = load("train: train, test: test, size: 5")
    assert resized.shape.image == (3, 5, 5)
    assert load("train: train.npz, test: test.npz, size: 5x5").digest == resized.digest


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        ("クラス 09/odd.png", Image.new("I;16", (7, 9)), "odd.png has more than 8 bits"),
        ("クラス 09/odd.png", None, "odd.png is not a readable image"),
        ("new/1.png", Image.new("RGB", (7, 9)), "has the class new, which is not in"),
    ],
)
def test_a_bad_image_is_named(contest, here, load, name, image, cause):
    write_folders(here, COLOUR)
    path = contest.write(f"rules/test/{name}", "no image")
    if image:
        image.save(path)
    with pytest.raises(BadInput, match=cause):
        load("train: train, test: test")


def test_one_class_is_refused(here, load):
    write_folder(here / "outer/inner", *GREY[:2])
    with pytest.raises(BadInput, match="only the class inner"):
        load("train: outer")


@pytest.mark.parametrize("test", ["train.npz", "test.npz"])
def test_a_test_set_that_is_largely_in_the_training_set_is_refused(contest, here, load, test):
    write_npz(here, GREY._replace(test_images=np.concatenate([GREY[0][:12], GREY[2][:8]])))
    with pytest.raises(BadInput, match=r"(All|12) of the (20 )?test images .* in the training set"):
        load(f"train: train.npz, test: {test}")
    contest.enter(linear=LINEAR)
    assert (contest.run("judge", "submissions").returncode, contest.results()) == (2, [])


def test_data_shows_what_was_read(contest, here, load):
    write_folders(here, COLOUR._replace(test_images=np.concatenate([COLOUR[0][:2], COLOUR[2][2:]])))
    stored = arrays_of(load("train: train, test: test"))
    shown = " ".join(contest.run("data", "--picture", "seen.png").stdout.split())
    assert "100 training and 20 test images" in shown
    assert "9 pixels high and 7 wide, with 3 channels" in shown
    assert "2 test images repeat an image of the training set" in shown
    assert "0 クラス 00 9 1 " in shown
    first = stored.train_images[stored.train_labels == 1][0]
    with Image.open(contest.root / "seen.png") as picture:
        assert picture.getpixel((180, 76)) == tuple(first[:, 0, 0])


def test_files_are_read_again_only_when_one_has_changed(here, load, capsys):
    write_folders(here, GREY)
    before = load("train: train, test: test")
    assert "100 images (100%)" in capsys.readouterr().err
    assert (load("train: train, test: test"), capsys.readouterr().err) == (before, "")
    state = (file := here / "train/クラス 00/0.PNG").stat()
    Image.fromarray(255 - GREY[0][0, 0]).save(file)
    os.utime(file, ns=(state.st_atime_ns, state.st_mtime_ns))
    assert load("train: train, test: test").digest != before.digest


def test_data_past_a_limit_is_refused_before_it_is_read(here, load, monkeypatch):
    with zipfile.ZipFile(here / "all.npz", "w") as archive:
        archive.writestr("labels.npy", "")
        with archive.open("images.npy", "w") as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": (10**6, 224, 224, 3)}
            np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(BadInput, match="over 8 GiB"):
        load("train: all.npz")
    write_folders(here, GREY)
    monkeypatch.setattr(limits, "DATA_IMAGES", 99)
    with pytest.raises(BadInput, match="over 99 images"):
        load("train: train, test: test")


def test_a_contest_on_private_data(contest, here, load):
    write_npz(here, made((1, 9, 7), classes=12))
    load("train: train.npz, test: test.npz")
    contest.enter(ten=LINEAR, twelve=LINEAR.replace("10", "12"))
    lines = contest.judge()
    assert (lines["ten"]["verdict"], lines["twelve"]["parameters"]) == ("too_few_outputs", 768)
    assert not (contest.home / "data").exists()

    write_npz(here, made((1, 9, 7), classes=12, seed=1))
    assert "the data has changed" in contest.run("leaderboard").stdout

    (here / "test.npz").unlink()
    assert shape_of(load_course(here / "tiny.yaml")).classes == 12
    assert contest.judge(command="check")["twelve"]["verdict"] == "ok"
    assert "only the organiser can judge" in contest.run("judge", "submissions").stderr


def test_a_split_that_players_have_is_explained_by_class(contest, here, load):
    write_folder(here / "all", *GREY[:2])
    load("train: all")
    contest.enter(linear=LINEAR)
    assert "クラス 09" in contest.judge("--explain", "submissions")["linear"]["by_class"]
