"""Errors that end a command. What an entry does wrong is a verdict, never one of these."""


class DlcgError(Exception):
    exit_status: int

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows, in place of dlcg's own frames."""
        return f"Error: {self}".replace("\x1b", "\\x1b").splitlines()


class RefusedEntry(DlcgError):
    """A command that needs a valid entry, and gives no verdict itself, was given another."""

    exit_status = 1


class BadInput(DlcgError):
    """The command, its rules or its files need correcting."""

    exit_status = 2


class JudgeFault(DlcgError):
    """The judge or its machine failed. Nothing is recorded against an entry."""

    exit_status = 3


class NotJudged(JudgeFault):
    """A fault that keeps one entry from its verdict. The others can still have theirs."""
