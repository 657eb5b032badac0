from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.contest.contest import Contest
from dlcg.hosting.scaffold import create_contest
from dlcg.text import for_terminal


@click.command()
@options.folder_argument
@click.option(
    "--rules",
    "selectors",
    multiple=True,
    metavar="NAME_OR_FILE",
    shell_complete=options.complete_course,
    help="A course to play. Repeat it for several.  [default: classic]",
)
def init(folder: Path, selectors: tuple[str, ...]) -> None:
    """Make a contest repository in FOLDER, overwriting nothing."""
    here = Contest.find()
    courses = [here.course(each, "test") for each in dict.fromkeys(selectors) or [None]]
    for note in create_contest(folder, courses):
        click.echo(for_terminal(note))
    titles = for_terminal(", ".join(course.title for course in courses))
    click.echo(
        f"Made a contest of {titles} in {for_terminal(str(folder))}. Next:\n"
        "  1. In that folder: git init -b main && git add . && git commit -m 'Start the contest'\n"
        "  2. Make a GitHub repository, and set Settings > Pages > Source to GitHub Actions.\n"
        "  3. Push. The Publish workflow judges the example and puts the board online."
    )
