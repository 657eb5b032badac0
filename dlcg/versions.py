"""Which judge this is: the versions of everything that can decide a verdict."""

import hashlib
import platform
from functools import cache
from pathlib import Path
lazy from importlib import metadata

from dlcg import __version__

DECIDING_PACKAGES = ("torch", "numpy", "llvmlite")
_DECIDING_CODE = ("blueprint", "contest", "judging", "kernels", "protocol", "sandbox", "worker")


@cache
def judge_versions() -> dict[str, str]:
    """`code` tells apart two checkouts that have one version number."""
    package = Path(__file__).parent
    files = sorted(file for folder in _DECIDING_CODE for file in (package / folder).rglob("*.py"))
    code = hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode())
    return {
        **{name: metadata.version(name) for name in DECIDING_PACKAGES},
        "python": platform.python_version(),
        "dlcg": __version__,
        "code": code.hexdigest()[:16],
    }
