from pathlib import Path

import click

from dlcg.cli import _options as options


@click.command()
@options.file_argument
@click.option(
    "--comment-on",
    metavar="COMMIT",
    help="Post it on the open GitHub pull request whose head is this commit.",
)
def report(file: Path, comment_on: str | None) -> None:
    """Show the file from `judge --report` as Markdown."""
    from dlcg.hosting.comment import as_markdown
    from dlcg.hosting.github import GitHub
    from dlcg.hosting.preview import read_preview

    preview = read_preview(file)
    if comment_on is None:
        click.echo(as_markdown(preview).encode())
        return
    github = GitHub()
    numbers = github.pull_requests_at(comment_on)
    for number in numbers:
        github.put_comment(number, as_markdown(preview))
    click.echo(f"Commented on {len(numbers)} open pull request(s) at that commit.", err=True)
