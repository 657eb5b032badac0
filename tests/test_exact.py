"""A run on the kernels gives the same bits on every processor."""

import hashlib
import json
import platform

import pytest
from engines import Run
from play import LINEAR

IMPORT = "from torch.nn import*\n"
ENTRIES = {
    "linear": "Flatten(),LazyLinear(10)",
    "long": "Conv2d(3,9,3),GELU(),Dropout(.1),Flatten(),LazyLinear(10)",
    "tiles": "Conv2d(3,64,4,4),SiLU(),Conv2d(64,60,3,1,1),ReLU(),AvgPool2d(4),Flatten()",
    "deep": "Conv2d(3,32,5,2,2),BatchNorm2d(32),ReLU(),MaxPool2d(2),Conv2d(32,32,3,1,1,groups=32),"
    "PReLU(32),Conv2d(32,20,3),GLU(1),Mish(),AdaptiveAvgPool2d(2),Flatten(),LazyLinear(99),Softplus()",
}
RECIPE = "optimiser: adamw, lr: 1e-3, schedule: cosine, flip: true, shift: 2, label_smoothing: 0.1"
# Every machine that runs these tests checks the promise against the one that wrote these numbers.
PINNED = {
    "tiles": (5.462030620574951, 5.420974046707153, 7.6923076923076925),
    "deep": (4.57607240486145, 4.553223163604736, 10.0),
    "linear": (2.299305214881897, 2.2687834634780883, 17.692307692307693),
    "long": (2.306222550392151, 2.2762605237960813, 19.23076923076923),
    "normal": (2.346534375667572, 2.30029243850708, 11.538461538461538),
}
TARGETS = [{"lanes": 4}, {"lanes": 8}, {"lanes": 16}]
if platform.machine() == "x86_64":
    # With neither AVX nor fused multiply-add.
    TARGETS.append({"lanes": 4, "cpu": "x86-64", "features": ""})


def bits(run):
    tensors = (*run.tensors, run.scores)
    return run.losses, hashlib.sha256(b"".join(each.numpy().tobytes() for each in tensors)).digest()


@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
@pytest.mark.parametrize("name", ENTRIES)
def test_threads_and_instruction_sets_change_no_bit(name, optimiser):
    def run(threads, target):
        expression = f"Sequential({ENTRIES[name]})"
        return bits(Run(expression, threads, target, batch=37, optimiser=optimiser, shift=1))

    runs = [run(threads, target) for threads, target in zip((1, 16, 3, 2), TARGETS, strict=False)]
    assert len(set(runs)) == 1


@pytest.mark.parametrize("vector_bits", ["", "128"])
def test_whole_commands_give_the_pinned_numbers(contest, vector_bits):
    contest.environment["DLCG_VECTOR_BITS"] = vector_bits
    contest.change_rules("optimiser: sgd, lr: 1e-2", RECIPE)
    contest.change_rules("tflop: 0.02", "tflop: 1")
    contest.enter(**{name: f"{IMPORT}m=Sequential({text}).cpu" for name, text in ENTRIES.items()})
    contest.enter(
        normal=f"{IMPORT}l=Linear(3072,10);init.kaiming_normal_(l.weight);m=Sequential(Flatten(),l).cpu"
    )
    lines = contest.judge()
    assert all(line["exact"] for line in lines.values())
    found = {name: (*line["runs"][0]["losses"], line["accuracy"]) for name, line in lines.items()}
    assert found == PINNED


def test_first_weights_do_not_depend_on_torchs_choice_of_instructions(contest):
    contest.enter(
        a=f"import torch\n{LINEAR}\nm=m().cpu;m()[1].register_buffer('b',torch.randn(99))"
    )
    contest.enter(
        b=f"{IMPORT}l=Linear(3072,10);init.normal_(l.weight);m=Sequential(Flatten(),l).cpu"
    )
    usual = contest.judge()
    plain = "import dlcg.sandbox.launchers as l;l._SETTINGS['ATEN_CPU_CAPABILITY']='default';"
    contest.python = [contest.python[0], "-c", plain + "from dlcg.cli import main;main()"]
    for name, line in contest.judge().items():
        assert "DEFAULT" in line["device"]
        assert (line["cached"], line["runs"]) == (True, usual[name]["runs"])


def test_check_names_what_keeps_an_entry_from_being_exact(contest):
    contest.enter(
        exact=LINEAR,
        layer=LINEAR.replace("Flatten()", "Conv2d(3,4,4,4),ReLU(),GroupNorm(2,4),Flatten()"),
        start=f"{IMPORT}l=Linear(3072,10);init.orthogonal_(l.weight);m=Sequential(Flatten(),l).cpu",
    )
    checked, judged = contest.judge(command="check"), contest.judge()
    assert checked["exact"]["inexact"] is None
    assert checked["layer"]["inexact"].startswith("GroupNorm(2, 4,")
    assert "first weights come from linalg_qr" in checked["start"]["inexact"]
    for lines in (checked, judged):
        assert {name for name, line in lines.items() if line["exact"]} == {"exact"}


def test_verify_demands_the_last_digit_of_an_exact_result(contest):
    contest.enter(a=LINEAR)
    contest.judge()
    (file,) = contest.root.glob("results/tiny/*")
    result = json.loads(file.read_text())
    result["runs"][0]["losses"][0] += 1e-12
    file.write_text(json.dumps(result))
    assert "not the same to the last digit" in contest.run("verify").stdout


def test_the_kernels_are_compiled_once_and_again_if_damaged(contest):
    contest.use_own_processes()
    (contest.home / "kernels").unlink()
    contest.enter(a=LINEAR)

    def compiles():
        return "Compiling the kernels" in contest.run("judge", "--fresh", "submissions").stderr

    assert (compiles(), compiles()) == (True, False)
    (file,) = contest.home.glob("kernels/*")
    file.write_bytes(file.read_bytes()[:-9])
    assert compiles()
