"""The command line: a module for each command, holding only parsing and printing."""

import importlib
import pkgutil
import sys
import traceback
from typing import Any

import click

from dlcg import __version__
from dlcg.cli._streams import guard_streams
from dlcg.errors import DlcgError, JudgeFault
from dlcg.text import for_terminal

INTERRUPTED = 130


class _Commands(click.Group):
    """Imports a command only when it is wanted, and gives each kind of failure its status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(
            importlib.import_module(f".{cmd_name}", __name__), cmd_name
        )
        return command

    def main(self, *arguments: Any, **options: Any) -> Any:
        guard_streams()
        try:
            return super().main(*arguments, **options)
        except DlcgError as error:
            if lines := str(error).splitlines():
                click.echo("Error: " + "\n  ".join(map(for_terminal, lines)), err=True)
            sys.exit(error.exit_status)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished runs are kept.", err=True)
            sys.exit(INTERRUPTED)
        except click.ClickException, click.Abort, click.exceptions.Exit, DlcgError:
            raise
        except Exception:
            # Python's own status, 1, would blame an entry.
            traceback.print_exc()
            sys.exit(JudgeFault.exit_status)


@click.group("dlcg", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dlcg")
def main() -> None:
    """The judge for Deep Learning Code Golf: the shortest model to reach a tier wins."""
