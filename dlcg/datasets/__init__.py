"""Data sets: where they come from, and the one verified form in which they are stored.

NumPy is imported late, so that a command which needs no images starts quickly.
"""

from pathlib import Path

from dlcg.contest.course import Course
from dlcg.contest.rules import PublicData
from dlcg.contest.shape import Dataset, DataShape
from dlcg.errors import BadInput, JudgeFault
from dlcg.files import home
lazy from dlcg.datasets import own, practice, public, store

PUBLIC: dict[PublicData, DataShape] = {
    "cifar-10": DataShape((3, 32, 32), 10, 50_000, 10_000),
    "cifar-100": DataShape((3, 32, 32), 100, 50_000, 10_000),
    "mnist": DataShape((1, 28, 28), 10, 60_000, 10_000),
    "fashion-mnist": DataShape((1, 28, 28), 10, 60_000, 10_000),
}
_CLASS_NAMES = {
    "cifar-10": "airplane automobile bird cat deer dog frog horse ship truck",
    "fashion-mnist": "T-shirt trouser pullover dress coat sandal shirt sneaker bag boot",
}


def class_names(course: Course) -> list[str]:
    return names_in(course.rules.data.name, load_dataset(course))


def names_in(name: str, dataset: Dataset) -> list[str]:
    """Of the classes, in the order of a model's outputs."""
    named = dataset.class_names or _CLASS_NAMES.get(name, "").split()
    return list(named or map(str, range(dataset.shape.classes)))


def shape_of(course: Course) -> DataShape:
    """Needs no download, and of an organiser's own data only the training set."""
    data = course.rules.data
    if data.name == "own":
        shape = own.shape_of(course)
    elif data.name == "practice":
        shape = DataShape((3, 32, 32), 10, data.train_size or 0, data.test_size or 0)
    else:
        shape = PUBLIC[data.name]
    for key, values in (("mean", data.mean), ("std", data.std)):
        if isinstance(values, tuple) and len(values) != shape.image[0]:
            raise BadInput(
                f"{course.path}: `data.{key}` needs one number, or one for each of the images' "
                f"{shape.image[0]} channels."
            )
    return shape


def load_dataset(course: Course) -> Dataset:
    """The course's data, verified. The first call downloads, generates or converts it."""
    name = course.rules.data.name
    if name == "own":
        return own.load(course)
    if name == "practice":
        return practice.load(shape_of(course))
    return load_public(name)


def load_public(name: PublicData, repair: bool = False) -> Dataset:
    def fetch() -> store.Content:
        return store.Content(public.fetch(name, PUBLIC[name]))

    try:
        return store.open_or_make(_folder(name), fetch, repair)
    except store.Damaged as damage:
        raise JudgeFault(
            f"{damage} Replace it with `dlcg data {name}`, or `dlcg data {name} --from PATH`."
        ) from damage


def import_public(name: PublicData, path: Path) -> Dataset:
    return store.replace(_folder(name), public.read(name, PUBLIC[name], path))


def own_data_digest(course: Course) -> str | None:
    """Only an organiser's own data can change under the same rules, and only they hold it all."""
    return load_dataset(course).digest if course.own_data and course.has_its_data else None


def stored_datasets() -> dict[str, str]:
    """The state of each public data set, in words."""

    def state(name: str) -> str:
        try:
            return "verified" if store.open_stored(_folder(name)) else "not downloaded"
        except store.Damaged as damage:
            return f"{damage} Replace it with `dlcg data {name}`."

    return {name: state(name) for name in PUBLIC}


def _folder(name: str) -> Path:
    return home() / "data" / name
