"""The judge for Deep Learning Code Golf.

The names here are the Python interface. Each is loaded when it is first used, so that a command
or a worker loads only what it needs.
"""

import sys
from typing import Any

from dlcg.errors import BadInput, DlcgError, JudgeFault, RefusedEntry
lazy from dlcg.api.python import check, history, judge, pack, sweep, unpack
lazy from dlcg.cli._magic import judge_cell
lazy from dlcg.report.history import Attempts
lazy from dlcg.report.judgement import Judgement
lazy from dlcg.report.sweep import Swept

__version__ = "0.4.0"
__all__ = [
    "Attempts",
    "BadInput",
    "DlcgError",
    "JudgeFault",
    "Judgement",
    "RefusedEntry",
    "Swept",
    "check",
    "history",
    "judge",
    "pack",
    "sweep",
    "unpack",
]


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """Adds the `%%dlcg` cell magic. `import dlcg` and `%load_ext dlcg` both call this."""
    shell.register_magic_function(judge_cell, "cell", "dlcg")


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
