"""Imports torch once, then forks a worker for each socket that the judge hands over.

It never reads an entry, a blueprint or any data, so a fork inherits nothing worth finding.
"""

import ctypes
import gc
import os
import signal
import socket
import sys

import msgspec

from dlcg.protocol.policy import Policy
from dlcg.protocol.wire import FORK, NUMBER

_PR_SET_PDEATHSIG = 1


def serve(control: socket.socket, common: Policy) -> None:
    """Ends when the judge's socket closes, which outlasts the thread that started this."""
    # Collecting during the import frees nothing and takes a fifth of its time.
    gc.disable()
    from dlcg.worker import life, linux

    life.prepare(common.packages)
    if common.confined:
        import pyseccomp  # noqa: F401  (slow to load, so once here instead of in every fork)

        linux.common_grants(common.packages, common.private, False)

    server = os.getpid()
    while True:
        request, sockets, _, _ = socket.recv_fds(control, NUMBER.size, 1)
        if not request:
            return
        (pid,) = NUMBER.unpack(request)
        if pid != FORK:
            # Workers are reaped only here, so the id cannot have passed to another process.
            os.kill(pid, signal.SIGKILL)
            control.send(NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))
        elif pid := os.fork():
            os.close(sockets[0])
            control.send(NUMBER.pack(pid))
        else:
            control.close()
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != server:
                os._exit(1)
            life.work(os.fdopen(sockets[0], "rb"), os.fdopen(os.dup(sockets[0]), "wb"))


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), msgspec.json.decode(sys.argv[2], type=Policy))
