"""A course in plain words, made from its rules file and nothing else."""

import textwrap
from collections.abc import Iterable

from dlcg.contest.course import Course
from dlcg.contest.rules import UNIT_WORDS, Recipe, Rules
from dlcg.contest.times import in_words
from dlcg.datasets import shape_of
from dlcg.text import counted, duration, for_terminal

_DATA_NAMES = {
    "cifar-10": "CIFAR-10",
    "cifar-100": "CIFAR-100",
    "mnist": "MNIST",
    "fashion-mnist": "Fashion-MNIST",
    "practice": "Generated images",
    "own": "The organiser's own images",
}
_SCHEDULES = {
    "constant": "stays there",
    "linear": "falls to zero in a straight line",
    "cosine": "falls to zero along a cosine",
}


def sections(course: Course) -> dict[str, str]:
    rules = course.rules
    return {
        "Data": _data(course) + _validation(course),
        "Training": _training(rules.recipe),
        "Score": _score(rules),
        "Limits": _limits(rules),
    }


def explain(course: Course) -> list[str]:
    rules = course.rules
    heading = ": ".join(filter(None, (course.title, " ".join(rules.description.split()))))
    lines = textwrap.wrap(for_terminal(heading), 80)
    for label, text in sections(course).items():
        lines += [
            "",
            *textwrap.wrap(text, 80, initial_indent=f"{label:<10}", subsequent_indent=" " * 10),
        ]
    return lines


def _data(course: Course) -> str:
    data = course.rules.data
    mean, std = (
        str(list(value)) if isinstance(value, tuple) else f"{value:g}"
        for value in (data.mean, data.std)
    )
    scaling = f"A model sees each pixel as (pixel / 255 - {mean}) / {std}."
    if not course.has_its_data:
        return f"{_DATA_NAMES[data.name]}, which are not all on this machine. {scaling}"
    shape = shape_of(course)
    return (
        f"{_DATA_NAMES[data.name]}: {shape.train_size:,} to train on and {shape.test_size:,} to "
        f"test on. Input is [batch, {', '.join(map(str, shape.image))}], and output is "
        f"[batch, {shape.classes} or more]. {scaling}"
    )


def _validation(course: Course) -> str:
    if not course.rules.data.validation:
        return ""
    return (
        " Players and pull requests are scored on a public validation set. The final standings "
        "come from a private test set."
    )


def _training(recipe: Recipe) -> str:
    if name := {"adam": "Adam", "adamw": "AdamW"}.get(recipe.optimiser):
        optimiser = f"{name} with betas of {recipe.momentum:g} and 0.999"
    else:
        optimiser = f"SGD with {'Nesterov ' if recipe.nesterov else ''}momentum {recipe.momentum:g}"
    decay = f", and weight decay {recipe.weight_decay:g}" if recipe.weight_decay else ""
    smoothing = (
        f" with label smoothing {recipe.label_smoothing:g}" if recipe.label_smoothing else ""
    )
    start = f"starts at {recipe.lr:g} and"
    if recipe.warmup:
        start = (
            f"climbs to {recipe.lr:g} over the first {100 * recipe.warmup:g}% of the steps, then"
        )
    changes = [
        *(["flipped left to right"] if recipe.flip else []),
        *([f"shifted by up to {counted(recipe.shift, 'pixel')}"] if recipe.shift else []),
    ]
    augmentation = f"{_listed(changes)} at random" if changes else "not augmented"
    return (
        f"{counted(recipe.epochs, 'epoch')} in shuffled batches of {recipe.batch}, in float32, on "
        f"cross-entropy{smoothing}. The optimiser is {optimiser}{decay}. The learning rate {start} "
        f"{_SCHEDULES[recipe.schedule]}. Images are {augmentation}."
    )


def _score(rules: Rules) -> str:
    text = (
        f"The entry with the fewest {UNIT_WORDS[rules.counting]}s wins each tier that it reaches: "
        f"{_listed(f'{tier:g}%' for tier in rules.tiers)} test accuracy. "
        f"The run with seed {rules.seeds[0]} decides"
    )
    if len(rules.seeds) > 1:
        text += (
            f", unless it lands within {counted(rules.close_call, 'point')} of a tier line: then "
            f"the median of {len(rules.seeds)} runs counts"
        )
    if rules.published:
        records = (f"{length} for {tier:g}%" for tier, length in rules.published.items())
        text += f". The published records are {_listed(records)}"
    return f"{text}."


def _limits(rules: Rules) -> str:
    budget = rules.budget
    size = f" A model may have {budget.parameters:,} parameters." if budget.parameters else ""
    deadline = f" The deadline is {in_words(rules.deadline)}." if rules.deadline else ""
    return (
        f"An entry may import {_listed([*rules.imports, 'the standard library'])}.{size} A run "
        f"may take {budget.tflop:g} TFLOP, {duration(budget.seconds)} and {budget.memory_gb:g} GB. "
        f"The limit on an author's entries is {rules.max_entries:,}.{deadline}"
    )


def _listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last
