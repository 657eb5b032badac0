from pathlib import Path

import click

from dlcg.cli import _options as options
from dlcg.contest.contest import Contest
from dlcg.contest.rules import PublicData
from dlcg.datasets import PUBLIC, import_public, load_dataset, load_public, names_in
from dlcg.report.dataset import describe, draw


@click.command()
@click.argument("name", required=False, type=click.Choice(list(PUBLIC), case_sensitive=False))
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, path_type=Path),
    help="Import this archive or folder, with no download.",
)
@options.rules_option
@click.option(
    "--all", "every_course", is_flag=True, help="Fetch what every course in rules/ needs."
)
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.png",
    help="Draw a few training images of each class.",
)
def data(
    name: PublicData | None,
    source: Path | None,
    selector: str | None,
    every_course: bool,
    picture: Path | None,
) -> None:
    """Download, import or read a data set, and show what it holds.

    Without a name, it is the course's data set.
    """
    if every_course:
        for each in {course.rules.data.name for course in Contest.find().played()}:
            if each in PUBLIC:
                load_public(each, repair=True)
        return
    course = None if name else Contest.find().course(selector)
    wanted = course.rules.data.name if course else name
    if wanted in PUBLIC:
        dataset = import_public(wanted, source) if source else load_public(wanted, repair=True)
    elif course and not source:
        dataset = load_dataset(course)
    else:
        raise click.UsageError("--from imports only the public data sets.")
    names = names_in(str(wanted), dataset)
    click.echo("\n".join(describe(str(wanted).replace("own", "Your data"), dataset, names)))
    if picture:
        draw(dataset, names, picture)
