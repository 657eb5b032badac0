import click

from dlcg.cli import _options as options
from dlcg.contest.contest import Contest
from dlcg.errors import BadInput
from dlcg.report.explain import explain
from dlcg.text import table


@click.command()
@click.argument(
    "name", required=False, metavar="[NAME_OR_FILE]", shell_complete=options.complete_course
)
@click.option("--rules", "selector", hidden=True)
def rules(name: str | None, selector: str | None) -> None:
    """List the courses, or explain one in words."""
    contest = Contest.find()
    if chosen := name or selector:
        course = contest.course(chosen)
        course.require_imports()
        lines = explain(course)
    else:
        rows = [(each, _about(contest, each)) for each in contest.courses]
        lines = table(("Course", "About"), rows)
    click.echo("\n".join(lines))


def _about(contest: Contest, name: str) -> str:
    try:
        return " ".join(contest.course(name).rules.description.split())
    except BadInput as error:
        return str(error)
