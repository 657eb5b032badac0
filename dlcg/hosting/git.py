"""Asking git. Names go as literal arguments and come back NUL-separated, so any name is safe."""

import os
import subprocess

from dlcg.errors import BadInput


def git(*arguments: str | os.PathLike[str], **environment: str) -> bytes:
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments],
            capture_output=True,
            env=os.environ | environment,
            check=False,
        )
    except FileNotFoundError as error:
        raise BadInput("This command needs git. Install it.") from error
    if done.returncode:
        raise BadInput(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def git_line(*arguments: str | os.PathLike[str]) -> str:
    return os.fsdecode(git(*arguments)).removesuffix("\n")


def commit_id(revision: str) -> str:
    try:
        return git_line("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except BadInput as error:
        raise BadInput(f"There is no commit {revision} here. Fetch it first. ({error})") from error
