"""The `%%dlcg` cell magic."""

import shlex
from typing import Any

import click

import dlcg
from dlcg.cli import _options as options
from dlcg.errors import BadInput


@click.command("%%dlcg")
@options.rules_option
@click.option("--check", is_flag=True, help="Show length, layers and cost, with no training.")
@click.option("--sweep", type=float, metavar="TIER", help="Search the choices marked in the cell.")
@click.option(
    "--record", metavar="FILE", default="", help="Save the cell here, and put it on the board."
)
@options.runs_option
@options.by_option
@options.explain_option
@options.fresh_option
@options.device_option
@options.trust_option
@click.pass_obj
def _magic(
    cell: str, /, selector: str | None, check: bool, sweep: float | None, **asked: Any
) -> object:
    """Judge the rest of the cell as an entry."""
    if not check and sweep is None:
        return dlcg.judge(cell, selector, **asked)
    for name in ("record", "runs", "fresh", *(() if check else ("explain",))):
        if asked.pop(name):
            raise click.UsageError(f"--{name} does not go with --check or --sweep.")
    if sweep is None or check:
        return dlcg.check(cell, selector, **asked)
    return dlcg.sweep(cell, sweep, selector, **asked)


def judge_cell(line: str, cell: str) -> object:
    """Judge the rest of the cell as an entry. `%%dlcg --help` lists the options."""
    try:
        arguments = shlex.split(line)
    except ValueError as error:
        raise BadInput(f"%%dlcg cannot read its options: {error}.") from error
    try:
        answer = _magic.main(arguments, "%%dlcg", standalone_mode=False, obj=cell)
    except click.ClickException as error:
        raise BadInput(error.format_message()) from error
    except click.Abort:
        raise KeyboardInterrupt from None
    # After --help, click gives an exit status.
    return None if answer == 0 else answer
