"""The kernels as machine code, compiled once for each kind of processor and then kept."""

import hashlib
import threading
from functools import cache

import click
lazy import llvmlite

from dlcg.files import PACKAGE, home
from dlcg.judging.cache import read_checked, write_checked
from dlcg.kernels.target import Target, has_kernels, host
lazy from dlcg.kernels.compiler import compile_kernels

_compiling = threading.Lock()


def machine_code() -> tuple[Target, bytes] | None:
    with _compiling:
        return _machine_code() if has_kernels() else None


@cache
def _machine_code() -> tuple[Target, bytes]:
    target = host()
    sources = [file.read_bytes() for file in sorted((PACKAGE / "kernels").glob("*.py"))]
    key = hashlib.sha256(repr((target, llvmlite.__version__, sources)).encode()).hexdigest()
    path = home() / "kernels" / key
    if (code := read_checked(path)) is None:
        click.echo("Compiling the kernels for this processor. This is done once.", err=True)
        write_checked(path, code := compile_kernels(target))
    return target, code
