"""The judge for Deep Learning Code Golf.

The names here are the Python interface. Each is loaded when it is first used, so that a command
or a worker loads only what it needs.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dlcg.api.python import (
        check,
        history,
        judge,
        pack,
        sweep,
        unpack,
    )
    from dlcg.report.history import Attempts
    from dlcg.report.judgement import Judgement
    from dlcg.report.sweep import Swept

from dlcg.errors import BadInput, DlcgError, JudgeFault, RefusedEntry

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


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dlcg' has no attribute {name!r}")
    return getattr(importlib.import_module("dlcg.api.python"), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """Adds the `%%dlcg` cell magic. `import dlcg` and `%load_ext dlcg` both call this."""
    magic = importlib.import_module("dlcg.cli._magic").judge_cell
    shell.register_magic_function(magic, "cell", "dlcg")


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
