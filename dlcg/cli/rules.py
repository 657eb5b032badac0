import click

from dlcg.cli import _options as options
from dlcg.contest.rules import available, load_rules
from dlcg.errors import BadInput
from dlcg.report.explain import explain
from dlcg.report.text import table


@click.command()
@click.argument(
    "name", required=False, metavar="[NAME_OR_FILE]", shell_complete=options.complete_course
)
@click.option("--rules", "course", hidden=True)
def rules(name: str | None, course: str | None) -> None:
    """List the courses, or explain one in words."""
    if chosen := name or course:
        click.echo("\n".join(explain(load_rules(chosen))))
    else:
        click.echo(
            "\n".join(table(("Course", "About"), [(each, _about(each)) for each in available()]))
        )


def _about(name: str) -> str:
    try:
        return " ".join(load_rules(name).course.description.split())
    except BadInput as error:
        return str(error)
