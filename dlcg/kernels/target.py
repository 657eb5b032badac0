"""The processor that kernels are compiled for."""

import os
import platform
import sys
from dataclasses import dataclass

lazy from llvmlite import binding

from dlcg.errors import BadInput

Tile = tuple[int, int]
"""Rows, and columns of vectors, that are summed in registers at once."""

_TILES_BY_REGISTERS: dict[int, tuple[Tile, ...]] = {
    16: ((4, 3), (3, 4), (6, 2), (5, 2), (2, 5), (1, 8), (9, 1), (5, 1)),
    32: ((6, 4), (5, 5), (4, 6), (3, 7), (9, 2), (2, 7), (1, 8), (9, 1), (5, 1)),
}
_WIDTHS = {"128": 4, "256": 8, "512": 16}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    lanes: int
    """The floats in a vector."""

    @property
    def tiles(self) -> tuple[Tile, ...]:
        return _TILES_BY_REGISTERS[32 if self.lanes == 16 or not self.is_x86 else 16]

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")


def has_kernels() -> bool:
    machines = ("x86_64", "aarch64", "arm64")
    return sys.platform in ("linux", "darwin") and platform.machine() in machines


def host() -> Target:
    """This processor. DLCG_VECTOR_BITS forces another width, which changes only the speed."""
    features = binding.get_host_cpu_features()
    widest = "512" if features.get("avx512f") else "256" if features.get("avx") else "128"
    bits = os.environ.get("DLCG_VECTOR_BITS") or widest
    if bits not in _WIDTHS:
        raise BadInput(f"DLCG_VECTOR_BITS must be one of {', '.join(_WIDTHS)}, not {bits}.")
    triple, cpu = binding.get_process_triple(), binding.get_host_cpu_name()
    return Target(triple, cpu, features.flatten(), _WIDTHS[bits])
