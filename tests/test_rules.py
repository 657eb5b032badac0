from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from play import LINEAR, TINY_RULES, invoke, load_course

from dlcg.contest.contest import SHIPPED
from dlcg.contest.course import parse_rules
from dlcg.errors import BadInput

CLASSIC = (SHIPPED / "classic.yaml").read_text("utf-8")
RULES = load_course("classic").rules


def parse(content):
    return parse_rules(content if isinstance(content, bytes) else content.encode(), Path("my.yaml"))


@pytest.mark.parametrize(
    "content",
    [
        CLASSIC.replace("\n", "\r\n"),
        CLASSIC.replace("\n", "\r"),
        CLASSIC.rstrip("\n"),
        CLASSIC.encode("utf-8-sig"),
        CLASSIC.encode("utf-16"),
        f"# 日本語のコメント\n{CLASSIC}",
        CLASSIC.replace("1e-2", "0.01"),
        CLASSIC.replace("lr: 1e-2", "lr: 1e-2\n  flip: false"),
        CLASSIC.replace("optimiser: sgd", "Optimizer: SGD").replace("cifar-10", "CIFAR10"),
        CLASSIC.replace("batch:", "batch_size:").replace("lr:", "Learning Rate:"),
        CLASSIC.replace("[30, 40, 50, 60, 70]", "[30%, 40 %, 50.0%, 60, 70]").replace(
            "30:", "30%:"
        ),
        CLASSIC.replace("[30, 40, 50, 60, 70]", "30%, 40%, 50%, 60%, 70%"),
        CLASSIC.replace("counting: chars", "counting: Characters\ndeadline:"),
    ],
    ids=range(13),
)
def test_a_file_as_people_save_it_is_the_same_course(content):
    assert parse(content) == RULES
    assert parse(content).digest() == RULES.digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("  momentum: 0.9\n", ""),
        ("  momentum: 0.9\n", "  weight_decay: 0\n  warmup: 0%\n"),
        ("mean: 0.5", "mean: [0.5, 0.5, 0.5]"),
        ("  std: 0.5\n", ""),
        ("[30, 40,", "[30.0, 40.0,"),
        ("[torch, numpy]", "numpy, torch"),
        ("imports: [torch, numpy]", ""),
    ],
)
def test_two_spellings_of_a_course_have_one_digest(old, new):
    assert old in CLASSIC
    respelt = parse(CLASSIC.replace(old, new))
    assert (respelt.digest(), respelt.training_digest()) == (
        RULES.digest(),
        RULES.training_digest(),
    )


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("classic", "247775281063"),
        ("featherweight", "8459f12f4b5c"),
        ("practice", "c374da462159"),
        ("sprint", "c602f5d2ba40"),
    ],
)
def test_a_shipped_course_has_the_digest_of_its_stored_results(name, digest):
    assert load_course(name).digest.startswith(digest)


def test_stored_results_know_rules_by_the_spelling_that_they_had(contest):
    path = contest.write("rules/tiny.yaml", TINY_RULES.replace("[1, 99]", "[1.0, 99]"))
    assert (
        "64f9986f33e072b39726d7844d76aa6210eb6d8b848528e60bb3c0a9701d4961"
        in load_course(path).digests
    )


def test_shares_and_low_tiers_may_be_percentages():
    rules = parse(TINY_RULES.replace("[1, 99]", "[0.5%]").replace("sgd", "Adam, warmup: 7%"))
    assert (rules.tiers, rules.recipe.optimiser, rules.recipe.warmup) == ((0.5,), "adam", 0.07)


def test_a_yml_file_is_a_course_and_a_twin_is_named(contest):
    contest.write("rules/practice.yml", f"description: Mine\n{TINY_RULES}")
    assert "Mine" in contest.dlcg("rules", "practice").stdout
    contest.write("rules/practice.yaml", TINY_RULES)
    assert "both the course practice" in contest.dlcg("rules", "practice").stderr


def test_a_missing_package_is_named_and_blames_no_entry(contest):
    contest.change_rules("seeds:", "imports: [torch, torchvison]\nseeds:")
    contest.enter(linear=LINEAR)
    done = contest.run("judge", "submissions")
    assert (done.returncode, "torchvison, which is not installed" in done.stderr) == (2, True)
    assert (contest.results(), contest.run("leaderboard").returncode) == ([], 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("epochs:", "epoch:", "no key `recipe.epoch`. The nearest is `epochs`"),
        ("batch:", "bach_size:", "The nearest is `batch`"),
        ("format: 1", "format:\xa01", "no-break spaces"),
        ("  lr:", "lr:", "line 15"),
        ("format: 1", "lr: 1", "`lr` goes indented under `recipe:`"),
        ("batch: 100", "batch: 100\n  batch_size: 50", "`recipe.batch` is given twice"),
        ("[30, 40, 50, 60, 70]", "[0.3, 0.5, 0.7]", "are percentages, so write 30 for 0.3"),
        ("name: cifar-10", "name: own\n  train: a\n  validation: b", "rename `validation`"),
        ("name: cifar-10", "name: own\n  train: a\n  size: 64x48", "height, width"),
        ("epochs: 5", "epochs: five", "`recipe.epochs`"),
        ("epochs: 5", "epochs: 0", "`recipe.epochs`"),
        ("epochs: 5", "epochs: true", "`recipe.epochs`"),
        ("1e-2", ".nan", "`recipe.lr`"),
        ("1e-2", "0,01", "`recipe.lr`"),
        ("  epochs: 5", "\tepochs: 5", "line 11: .*spaces, not tabs"),
        ("batch: 100", "batch: 100\n  batch: 50", "`batch` is given twice"),
        ("[30, 40,", "[40, 30,", "`tiers` must rise"),
        ("[0, 1, 2]", "[0, 1]", "`seeds` must be an odd number"),
        ("name: cifar-10", "name: practice", "needs the key `train_size`"),
        (
            "optimiser: sgd",
            "optimiser: lion",
            "`recipe.optimiser` must be one of: sgd, adam, adamw",
        ),
        ("name: cifar-10", "name: cifar", "one of: cifar-10, cifar-100, .*, own"),
        (CLASSIC, "", "holds no `key: value` lines"),
        ("format: 1", "format: 2", "`format`"),
        ("format: 1", "format: !!python/name:os.getcwd", "line 2"),
        ("format: 1", "format: " + "[" * 5000, "nested too deeply"),
        ("format: 1", "#" * 100_001, "over 100,000 bytes"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(old, new, cause):
    with pytest.raises(BadInput, match=f"my.yaml.*{cause}"):
        parse(CLASSIC.replace(old, new, 1))


def test_another_encoding_is_named():
    with pytest.raises(BadInput, match="Save it as UTF-8"):
        parse(f"# 日本語\n{CLASSIC}".encode("shift_jis"))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


@given(st.data(), VALUES)
def test_any_value_under_any_key_is_a_course_or_a_message(data, value):
    document = yaml.safe_load(CLASSIC)
    section = data.draw(
        st.sampled_from([document, *map(document.get, ("data", "recipe", "budget"))])
    )
    section[data.draw(st.sampled_from(list(section)))] = value
    with suppress(BadInput):
        assert len(parse(yaml.safe_dump(document)).digest()) == 64


@pytest.mark.parametrize(
    ("accuracy", "tier", "close"),
    [(29.99, None, True), (30, 30, True), (31.5, 30, True), (31.51, 30, False), (99, 70, False)],
)
def test_tier_lines_and_close_calls(accuracy, tier, close):
    assert (RULES.tier_of(accuracy), RULES.is_close_call(accuracy)) == (tier, close)


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("classic", "SGD with momentum 0.9"),
        ("practice", "Generated images: 4,000 to train on"),
        ("sprint", "80% and 90% test accuracy"),
        ("featherweight", "A model may have 1,000 parameters"),
        ("mnist", "Input is [batch, 1, 28, 28]"),
    ],
)
def test_each_shipped_course_is_listed_and_explained(name, says):
    assert f"\n{name} " in invoke("rules").stdout
    assert says in " ".join(invoke("rules", name).stdout.split())


def test_an_unknown_course_lists_the_known_ones():
    done = invoke("rules", "clasic")
    assert (done.exit_code, "classic, featherweight" in done.stderr) == (2, True)
