"""Options that several commands share."""

from pathlib import Path
from typing import get_args

import click

from dlcg.contest import limits
from dlcg.contest.contest import Contest, TestSet
from dlcg.contest.rules import UNITS


def complete_course(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    return [name for name in Contest.find().courses if name.startswith(typed)]


paths_argument = click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path)
)
file_argument = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
folder_argument = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
rules_option = click.option(
    "--rules",
    "selector",
    metavar="NAME_OR_FILE",
    shell_complete=complete_course,
    help="The course to play.  [default: the contest's only course, or else classic]",
)
results_option = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    help="The results folder.  [default: the contest's results/]",
)
on_option = click.option(
    "--on",
    type=click.Choice(get_args(TestSet)),
    help="For a course with a validation set: that, or the private test set.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print a JSON object a line.")
by_option = click.option(
    "--by", type=click.Choice(UNITS), help="The length to rank by.  [default: the course's]"
)
explain_option = click.option(
    "--explain",
    is_flag=True,
    help="Show what the entry printed and, once trained, its accuracy by epoch and by class.",
)
fresh_option = click.option(
    "--fresh", is_flag=True, help="Train even if the cache knows the answer."
)
runs_option = click.option(
    "--runs", type=click.IntRange(1, limits.RUNS), help="Do this many runs, and record nothing."
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"]),
    default="auto",
    show_default=True,
    help="Where to train.",
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="Train on the workers of this Dask scheduler."
)
trust_option = click.option(
    "--trust", is_flag=True, help="Run without a sandbox. Only for files that you wrote."
)
