from pathlib import Path

import click

from dlcg.cli import _options as options
lazy from dlcg.hosting.answer import answer
lazy from dlcg.hosting.comment import as_markdown
lazy from dlcg.hosting.github import GitHub
lazy from dlcg.hosting.preview import read_preview


@click.command()
@options.file_argument
@click.option(
    "--comment-on",
    metavar="COMMIT",
    help="Post it on the open GitHub pull request whose head is this commit.",
)
@click.option(
    "--gate",
    is_flag=True,
    help="With --comment-on: check the changed files again, and set the status `Safe to merge`.",
)
def report(file: Path, comment_on: str | None, gate: bool) -> None:
    """Show the file from `judge --report` as Markdown."""
    if comment_on is None:
        click.echo(as_markdown(read_preview(file)).encode())
        return
    count = answer(GitHub(), comment_on, read_preview(file) if file.exists() else None, gate)
    click.echo(f"Commented on {count} open pull request(s) at that commit.", err=True)
