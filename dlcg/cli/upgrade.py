import click

from dlcg.contest.contest import Contest
from dlcg.hosting import upgrade as hosting
from dlcg.text import for_terminal


@click.command()
def upgrade() -> None:
    """Replace this contest's judge and workflows with this version's.

    The rules, entries and results stay as they are.
    """
    for line in hosting.upgrade(Contest.find()):
        click.echo(for_terminal(line))
    click.echo("Next: git add .judge .github && git commit -m 'Upgrade the judge', and push.")
