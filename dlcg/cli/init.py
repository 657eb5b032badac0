from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.contest.rules import load_rules
from dlcg.hosting.scaffold import create_contest
from dlcg.report.text import for_terminal


@click.command()
@options.folder_argument
@options.rules_option
def init(folder: Path, course: str) -> None:
    """Make a contest repository in FOLDER, overwriting nothing."""
    rules = load_rules(course)
    create_contest(folder, rules)
    click.echo(
        f"Made a {for_terminal(rules.title)} contest in {for_terminal(str(folder))}. Next:\n"
        "  1. In that folder: git init -b main && git add . && git commit -m 'Start the contest'\n"
        "  2. Make a GitHub repository, and set Settings > Pages > Source to GitHub Actions.\n"
        "  3. Push. The Publish workflow judges the example and puts the board online."
    )
