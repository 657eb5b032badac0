"""Two ways to start a worker: by forking on Linux, and as a new Python elsewhere."""

import ctypes
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from dlcg.errors import JudgeFault
from dlcg.protocol.policy import Policy
from dlcg.protocol.wire import FORK, NUMBER
from dlcg.sandbox import macos

_INHERITED = ("CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH", "PYTHONUSERBASE", "SYSTEMROOT")
_ADDR_NO_RANDOMIZE, _ASK_ONLY = 0x40000, 0xFFFFFFFF
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    # A scripted or traced model is then just the model.
    "PYTORCH_JIT": "0",
    # NumPy's thread pool would not survive a fork.
    "OPENBLAS_NUM_THREADS": "1",
    # Large activations fit far fewer huge pages. A builder cannot zero what a thread has cached.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=0",
    # torch would send some products on a GPU to Triton, which workers cannot read.
    "TORCH_DISABLE_NATIVE_JIT": "1",
    # A thread that spins for long starves its partner whenever another program takes a core.
    "GOMP_SPINCOUNT": "1000",
    # cuBLAS repeats its results only with a fixed workspace.
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    # Importing torch's compiler looks for a writable folder unless it is given one that exists.
    "TORCHINDUCTOR_CACHE_DIR": os.path.abspath(os.sep),  # noqa: PTH100
}


@dataclass
class Process:
    pid: int
    reader: IO[bytes]
    writer: IO[bytes]
    stop: Callable[[], int]
    """Kills the process and returns its exit status. To be called once."""


class Forker:
    def __init__(self, common: Policy) -> None:
        self._lock = threading.Lock()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, _fixed_addresses() as fixed:
            self.shares_random_addresses = not fixed
            self._server = _python(
                [],
                [
                    "dlcg.worker.forkserver",
                    str(theirs.fileno()),
                    msgspec.json.encode(common).decode(),
                ],
                streams=subprocess.DEVNULL,
                descriptors=[theirs.fileno()],
            )

    @property
    def is_running(self) -> bool:
        return self._server.poll() is None

    def launch(self, policy: Policy) -> Process:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            pid = self._ask(FORK, [theirs.fileno()])
            return Process(
                pid, ours.makefile("rb"), ours.makefile("wb"), lambda: self._ask(pid, [])
            )

    def close(self) -> None:
        self._server.kill()
        self._server.wait()
        self._control.close()

    def _ask(self, request: int, descriptors: list[int]) -> int:
        with self._lock:
            with suppress(OSError):
                socket.send_fds(self._control, [NUMBER.pack(request)], descriptors)
                if answer := self._control.recv(NUMBER.size):
                    return int(NUMBER.unpack(answer)[0])
            raise JudgeFault("The process that loads torch has stopped. Try `dlcg doctor`.")


class Spawner:
    shares_random_addresses = False
    is_running = True

    def __init__(self, common: Policy) -> None:
        self._packages = common.packages

    def launch(self, policy: Policy) -> Process:
        prefix = macos.command_prefix(policy) if policy.confined else []
        process = _python(prefix, ["dlcg.worker", *self._packages], streams=subprocess.PIPE)
        assert process.stdin and process.stdout

        def stop() -> int:
            process.kill()
            return process.wait()

        return Process(process.pid, process.stdout, process.stdin, stop)

    def close(self) -> None:
        """Nothing runs between jobs."""


@contextmanager
def _fixed_addresses() -> Iterator[bool]:
    """Give this thread's new processes the same addresses every time. Docker refuses to."""
    personality = ctypes.CDLL(None).personality
    before = personality(ctypes.c_ulong(_ASK_ONLY))
    try:
        yield before >= 0 and personality(before | _ADDR_NO_RANDOMIZE) >= 0
    finally:
        if before >= 0:
            personality(before)


def _python(
    prefix: list[str], module: list[str], streams: int, descriptors: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Start Python with none of the user's environment, where secrets live, and no terminal."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    folders = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    environment["PYTHONPATH"] = os.pathsep.join(str(Path(folder).resolve()) for folder in folders)
    environment["PATH"] = os.environ.get("PATH", os.defpath) if prefix else os.defpath
    return subprocess.Popen(
        [*prefix, sys.executable, "-P", "-m", *module],
        stdin=streams,
        stdout=streams,
        pass_fds=descriptors,
        env=environment | _SETTINGS,
        cwd=Path(sys.executable).anchor,
        start_new_session=True,
    )
