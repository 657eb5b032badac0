"""The reader and the survey trust nothing in a blueprint."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from play import load_course
from zoo import SHAPE, blueprint_of, make, rules_with, survey

from dlcg.blueprint.format import read_blueprint, write_blueprint
from dlcg.contest.verdicts import Refusal
from dlcg.datasets import PUBLIC
from dlcg.worker.blame import blaming_the_model

HONEST = write_blueprint(blueprint_of(make("net(Conv2d(3,4,3,4),BatchNorm2d(4),ReLU())"))[0])
PLAN, _, TENSORS = HONEST.partition(b"\n")


def surveyed(content):
    return survey(read_blueprint(content), rules_with(), SHAPE)


def forged(plan):
    return json.dumps(plan).encode() + b"\n" + TENSORS


@pytest.mark.parametrize(
    "changes",
    [
        *({"operator": name} for name in ("from_file.default", "save.default", "_print.default")),
        *({"operator": name} for name in ("__class__.__init__", "conv2d", "set_.source_Storage")),
        {"arguments": {"input": {"type": "Computed", "operation": 0}}},
        {"arguments": {"input": {"type": "Stored", "index": 99}}},
        {"arguments": {"input": {"type": "Constant", "name": "os.system"}}},
        {"arguments": {"device": "cuda"}},
        {"flops": 0},
    ],
    ids=str,
)
def test_a_forged_operation_gets_a_verdict(changes):
    plan = json.loads(PLAN)
    plan["graphs"][0]["operations"][0] |= changes
    with pytest.raises(Refusal) as refusal:
        read_blueprint(forged(plan))
    assert refusal.value.verdict == "bad_blueprint"


@settings(max_examples=300)
@given(st.integers(0, len(PLAN) + 700), st.integers(0, 9), st.binary(max_size=9))
def test_changed_bytes_give_a_survey_or_a_verdict(place, length, others):
    with suppress(Refusal):
        assert surveyed(HONEST[:place] + others + HONEST[place + length :]).flops > 0


def places(value):
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@settings(max_examples=300)
@given(st.data())
def test_a_changed_value_gives_a_survey_or_a_verdict(data):
    plan = json.loads(PLAN)
    spots = places(plan)
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    # Small numbers only: this test has no memory limit, as a real surveyor does.
    odd = st.none() | st.booleans() | st.integers(-2, 40) | st.floats(-9, 9) | st.text(max_size=3)
    borrowed = st.sampled_from([each[name] for each, name in places(json.loads(PLAN))])
    holder[key] = data.draw(odd | st.lists(odd, max_size=3) | borrowed)
    with suppress(Refusal):
        assert surveyed(forged(plan)).flops > 0


@pytest.mark.parametrize(
    ("expression", "tflop"),
    [
        ("Sequential(Flatten(),LazyLinear(99),ELU(),LazyLinear(10))", 0.31),
        ("Sequential(Conv2d(3,99,3),ReLU(),Flatten(),LazyLinear(10))", 3.7),
        (
            "Sequential(*[each for stride in [1,2]*3 "
            "for each in (LazyConv2d(256,3,stride),BatchNorm2d(256),ReLU())],Flatten())",
            338,
        ),
    ],
)
def test_flops_agree_with_a_count_by_hand_and_fit_the_classic_budget(expression, tflop):
    classic, shape = load_course("classic").rules, PUBLIC["cifar-10"]
    blueprint, _ = blueprint_of(make(expression), classic, shape)
    assert survey(blueprint, classic, shape).flops / 1e12 == pytest.approx(tflop, rel=0.06)


def test_operations_too_small_to_count_as_flops_are_held_to_the_budget():
    classic, shape = load_course("classic").rules, PUBLIC["cifar-10"]
    module = make("Sequential(Flatten(),LazyLinear(10),*[PReLU()]*19000)")
    with pytest.raises(Refusal, match="operations and their trips through memory") as refusal:
        survey(blueprint_of(module, classic, shape)[0], classic, shape)
    assert refusal.value.verdict == "over_budget"


@pytest.mark.parametrize(
    ("layer", "numbers"),
    [
        ("BatchNorm2d(3,affine=False)", 7),
        ("InstanceNorm2d(3,track_running_stats=True)", 6),
        ("Fn(lambda x,b:x*b.mean(),buffer=torch.ones(50))", 0),
        ("Fn(lambda x,b:x*b[:2].add_(x.mean()).mean(),buffer=torch.ones(50))", 50),
        ("Fn(lambda x,b:x*torch.add(b,x.mean(),out=b).mean(),buffer=torch.ones(50))", 50),
    ],
)
def test_every_number_that_training_can_change_counts(layer, numbers):
    blueprint, _ = blueprint_of(make(f"Sequential({layer},Flatten())"))
    assert survey(blueprint, rules_with(), SHAPE).parameters == numbers


def test_a_product_by_broadcasting_costs_what_a_linear_layer_does():
    by_hand = "Fn(lambda x,l:(x.flatten(1)[:,None]*l.weight).sum(2),Linear(3072,99))"
    costs = [
        survey(blueprint_of(make(expression))[0], rules_with(), SHAPE).flops
        for expression in (by_hand, "Sequential(Flatten(),Linear(3072,99))")
    ]
    assert costs[0] >= 0.95 * costs[1]


@pytest.mark.parametrize(
    ("reason", "raised"),
    [
        ("CUDA error: unspecified launch failure", RuntimeError),
        ("GET was unable to find an engine to execute this computation", RuntimeError),
        ("Unable to find a valid cuDNN algorithm to run convolution", RuntimeError),
        ("cuDNN Frontend error: No execution plans support the graph.", RuntimeError),
        ("histc does not have a deterministic implementation", RuntimeError),
        ("CUDA NVRTC error: NVRTC_ERROR_INVALID_OPTION", RuntimeError),
        ("CUDA error: device-side assert triggered", Refusal),
        ("index 9 is out of bounds", Refusal),
    ],
)
def test_a_failing_card_is_not_held_against_the_model(reason, raised):
    with pytest.raises(raised), blaming_the_model():
        raise RuntimeError(reason)
