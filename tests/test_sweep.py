import json
import re
import statistics
import tracemalloc

import pytest
from play import ROOT, invoke, load_course

from dlcg.contest.choices import Template
from dlcg.errors import BadInput
from dlcg.judging.prospects import Sight, best_case
from dlcg.sandbox.resources import usable_cores

IMPORT = "from torch.nn import*\n"
CURVES = [json.loads(line) for line in (ROOT / "tests/cases/curves.jsonl").read_text().splitlines()]


def variants(text):
    template = Template(text)
    return list(map(template.spell, template.by_length("chars")))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{a|b}}{{1..2}}", ["a1", "a2", "b1", "b2"]),
        ("{{$w=9|99}},{{$w}}", ["9,9", "99,99"]),
        ("{{100|9}}{{x}}", ["9x", "100x"]),
        ("a{{bc|\n\n\n}}\n{{|d}}", ["a", "abc", "abc\nd", "a\n\n\n\nd"]),
        ("f({{|,2}})", ["f()", "f(,2)"]),
        ("{'a':{{1|1|2}}}", ["{'a':1}", "{'a':2}"]),
    ],
)
def test_marks(template, expected):
    assert variants(template) == expected


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("m=0", "marks no choices"),
        ("{{" * 49_000, "marks no choices"),
        ("{{$w=a|" + "b" * 40_000 + "}}" + "{{$w}}" * 9000, "over the limit of 100,000 bytes"),
        ("{{$w}}", "has no options"),
        ("{{$w=1}}{{$w=2}}", "given options twice"),
        ("{{1..999999999}}", "over 10,000 variants"),
        ("{{1..99}}" * 9, "over 10,000 variants"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_marks(template, cause):
    with pytest.raises(BadInput, match=cause):
        variants(template)


def test_the_variants_of_a_large_template_take_little_memory():
    tracemalloc.start()
    ordered = Template("#" * 99_000 + "{{1..100}}{{1..100}}").by_length("bytes")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(ordered), peak < 5e6) == (10_000, True)


def test_a_sweep_stops_at_the_first_length_that_reaches_the_tier(contest):
    marked = "m=Sequential({{Conv2d(3,99,5),|}}Flatten(),LazyLinear({{9|10|11|100}})).cpu"
    contest.write("net.py", IMPORT + marked)
    done = contest.run("sweep", "net.py", "--tier", 1, "--json")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["chars"], line["verdict"]) for line in lines] == [
        (63, "too_few_outputs"),
        (64, "ok"),
        (64, "ok"),
    ]
    assert [(line["variant"], line["seeds"]) for line in lines[:1]] == [("'' 9", 0)]
    assert not (contest.root / "results").exists()
    winner = contest.judge("net-1.py")["net-1"]
    assert (winner["cached"], winner["accuracy"]) == (True, max(x["accuracy"] for x in lines[1:]))


def test_a_sweep_that_finds_nothing_writes_nothing(contest):
    contest.write("net.py", IMPORT + "m=Sequential({{Conv2d(3,199,9),|}}Flatten()).cpu")
    done = contest.run("sweep", "net.py", "--tier", 99, "-o", "winner.py")
    assert (done.returncode, "over_budget" in done.stdout) == (1, True)
    assert not (contest.root / "winner.py").exists()


def test_a_sweep_overwrites_nothing(contest):
    template = contest.write("net.py", "{{1|2}}")
    assert "exists already" in invoke("sweep", template, "--tier", 30, "-o", template).stderr
    assert "are 30, 40" in invoke("sweep", template, "--tier", 35).stderr


def sweep(contest, marked, *arguments):
    done = contest.run("sweep", contest.write("net.py", IMPORT + marked), *arguments)
    return done, [json.loads(line) for line in done.stdout.splitlines() if "--json" in arguments]


def test_a_hopeless_variant_is_dropped_and_the_winner_is_that_of_the_full_search(contest):
    contest.change_rules("250, test_size: 130", "4000, test_size: 1000")
    contest.change_rules("epochs: 2, batch: 100", "epochs: 4, batch: 20")
    contest.change_rules("[1, 99]", "[30, 99]")
    contest.change_rules("tflop: 0.02", "tflop: 1")
    marked = "m=Sequential(AvgPool2d({{32|8,8|4,4}}),Flatten(),LazyLinear(10)).to"
    done, quick = sweep(contest, marked, "--tier", 30, "--json", "-o", "quick.py")
    assert [(line["variant"], line["dropped"], line["accuracy"]) for line in quick[:1]] == [
        ("32", True, None)
    ]
    assert "dropped early. With --all" in done.stderr
    assert "dropped" in [each["verdict"] for each in contest.history()]
    _, full = sweep(contest, marked, "--tier", 30, "--json", "--all", "-o", "full.py")
    assert not any(line["dropped"] for line in full)
    assert (contest.root / "quick.py").read_text() == (contest.root / "full.py").read_text()

    done, _ = sweep(contest, marked.replace("10", "11"), "--tier", 99)
    assert "dropped" in done.stdout
    best = re.search(r"The closest miss is (\S+): \d+ characters, ([\d.]+)%", done.stderr)
    assert re.search(rf"{best[2]}% +1 seed +{best[1]}\n", done.stdout)


def test_no_measured_run_passes_its_best_case_and_most_come_near_it():
    margins = []
    for curve in CURVES:
        recipe = load_course(curve["course"]).rules.recipe
        sights = tuple(Sight(done, accuracy, 0, loss) for done, accuracy, loss in curve["sights"])
        cases = [best_case(sights[:count], recipe, 10) for count in range(1, len(sights) + 1)]
        assert min(cases) >= curve["accuracy"], curve["model"]
        margins.append(cases[4] - curve["accuracy"])
    assert statistics.median(margins) < 10


def test_a_longer_variant_starts_early_but_never_holds_up_the_winner(contest):
    contest.change_rules("tflop: 0.02", "tflop: 999")
    contest.change_rules("seconds: 60", "seconds: 9999")
    slow = "Conv2d(3,256,1),*[Conv2d(256,256,9,1,4)]*2,"
    marked = f"m=Sequential({{{{|{slow}}}}}Flatten(),LazyLinear(10)).to"
    done, lines = sweep(contest, marked, "--tier", 1, "--json")
    assert (done.returncode, [line["chars"] for line in lines]) == (0, [63])
    verdicts = sorted(each["verdict"] for each in contest.history())
    assert verdicts == ["ok", "unfinished"][: min(2, usable_cores())]


def test_a_line_names_its_variant_its_seeds_and_its_reason(contest):
    marked = "m=Sequential(Flatten(),LazyLinear({{$n=9|10}})).to{{|#}}{{|#}}"
    done, _ = sweep(contest, marked, "--tier", 99)
    assert re.search(r"62  too_few_outputs +n=9 '' '': The model gives 9 outputs", done.stdout)
    assert re.search(r"63  [\d.]+% +1 seed +n=10 '' ''\n", done.stdout)
    assert len(done.stdout.splitlines()) == 6


def test_a_sweep_by_bytes_takes_the_fewest_bytes(contest):
    marked = "m=Sequential(Flatten(),LazyLinear(10)).to#{{猫|ab}}"
    for unit, comment in (("chars", "猫"), ("bytes", "ab")):
        sweep(contest, marked, "--tier", 1, "--by", unit, "-o", f"{unit}.py")
        assert (contest.root / f"{unit}.py").read_text("utf-8").endswith(f"#{comment}\n")


def test_check_counts_and_times_a_template(contest):
    contest.enter(a=IMPORT + "m=Sequential(Flatten(),LazyLinear({{10..29}})).to", b="m={{0}}")
    lines = contest.judge(command="check")
    assert (lines["a"]["verdict"], lines["a"]["variants"]) == ("ok", 20)
    assert lines["a"]["estimated_seconds"] > 0
    assert lines["b"]["verdict"] == "crashed"
    assert "a template of 20 variants" in contest.run("check", "submissions/a.py").stdout
