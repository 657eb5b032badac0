"""Confinement on Linux: Landlock for files, seccomp for everything else."""

import ctypes
import errno
import fcntl
import mmap
import os
import re
import resource
import socket
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from py_landlock import AccessFs, Landlock

from dlcg.protocol.policy import Policy, readable_paths, site_folders, standard_library

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_READ_WRITE = AccessFs.READ_FILE | AccessFs.WRITE_FILE
_CLONE_THREAD = 0x10000
_MAP_FIXED = 0x10
_THREAD_BYTES = 2**24

# Without /proc/cpuinfo, torch silently falls back to kernels with no vector instructions.
_SYSTEM_FILES = ("/proc/cpuinfo", "/sys/devices/system/cpu", "/dev/urandom", "/etc/ld.so.cache")
_GPU_FILES = ("/sys", "/usr/lib/wsl", "/proc/devices", "/proc/modules", "/proc/sys/vm")

# None of these takes a path, or tells the time or anything else about the machine.
_SEALED_CALLS = """
    brk clock_nanosleep close dup dup2 dup3 exit exit_group futex lseek madvise mmap mprotect mremap
    munmap nanosleep poll ppoll read readv restart_syscall rt_sigaction rt_sigprocmask rt_sigreturn
    sched_yield sigaltstack write writev
"""
_CALLS = """
    access arch_prctl clock_getres clock_gettime faccessat faccessat2 fstat getcpu getcwd getdents64
    getegid geteuid getgid getpid getppid getrandom getrlimit getrusage gettid gettimeofday getuid
    lstat newfstatat pread64 readlink readlinkat sched_getaffinity seccomp stat statx sysinfo time
    times uname
"""
_THREAD_CALLS = "membarrier rseq set_robust_list"
# A trainer on a GPU runs no entry code; the driver needs these.
_GPU_CALLS = """
    accept accept4 bind capget connect epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 fcntl
    fstatfs ftruncate get_mempolicy getpriority getresgid getresuid getsockname getsockopt ioctl
    listen mbind memfd_create mincore mlock msync munlock pipe pipe2 prctl pselect6 pwrite64
    recvfrom recvmsg sched_get_priority_max sched_get_priority_min sched_getparam sched_getscheduler
    select sendmsg sendto set_mempolicy setsockopt shutdown socketpair statfs
"""


def limit_resources(policy: Policy) -> bool:
    """Returns whether a limit that the machine set is tighter than the policy's."""

    def cap(kind: int, limit: int) -> None:
        limit = min(limit, _ceiling(kind))
        resource.setrlimit(kind, (limit, limit))

    cap(resource.RLIMIT_CORE, 0)
    cap(resource.RLIMIT_NOFILE, 1024)
    in_use = psutil.Process().memory_info()
    allowed = policy.memory_bytes + policy.threads * _THREAD_BYTES
    wanted = {resource.RLIMIT_AS: in_use.vms + allowed, resource.RLIMIT_DATA: in_use.data + allowed}
    # Threads and cards reserve far more address space than they use, so no limit on it is safe.
    capped = any(_ceiling(kind) < limit for kind, limit in wanted.items()) or (
        policy.threads > 0 and _ceiling(resource.RLIMIT_AS) < sys.maxsize
    )
    if not policy.gpu:
        # Address space also counts shared and stack mappings, which an entry could hide in.
        kind = resource.RLIMIT_DATA if policy.threads else resource.RLIMIT_AS
        cap(kind, wanted[kind])
    return capped


def _ceiling(kind: int) -> int:
    soft, _ = resource.getrlimit(kind)
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


@cache
def common_grants(packages: tuple[str, ...], private: tuple[bytes, ...], gpu: bool) -> Landlock:
    """Slow to work out, so the fork server does it once, and each worker adds to its own copy."""
    policy = Policy(True, 0, packages, private, gpu=gpu)
    multiarch = sysconfig.get_config_var("MULTIARCH") or "none"
    system = [*map(Path, (*_SYSTEM_FILES, f"/usr/lib/{multiarch}", "/usr/lib64"))]
    # A conda or relocated Python keeps its native libraries beside its standard library.
    system += standard_library()[0].parent.glob("*.so*")
    # Containers and NixOS put the GPU's driver and other libraries only here.
    for libraries in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        system += Path(libraries).glob("*.so*")
    if policy.gpu:
        system += [*map(Path, _GPU_FILES), *Path("/proc/driver").glob("nvidia*")]
        system += [*Path("/usr/local").glob("cuda*"), *Path("/usr/local").glob("nvidia")]

    landlock = Landlock(strict=False)
    for path in readable_paths(policy, system):
        landlock.add_path_rule(path, access=_READ if path.is_dir() else AccessFs.READ_FILE)
    for folder in (*standard_library(), *site_folders()):
        # Importing lists these folders. Listing shows names alone, and none that is private.
        holds_private = any(path.is_relative_to(folder.resolve()) for path in policy.private_paths)
        if folder.is_dir() and not holds_private:
            landlock.add_path_rule(folder, access=AccessFs.READ_DIR)
    landlock.add_path_rule(os.devnull, access=_READ_WRITE)
    return landlock


def restrict_files(policy: Policy) -> None:
    landlock = common_grants(policy.packages, policy.private, policy.gpu)
    landlock.add_path_rule(*map(os.fsdecode, policy.files), access=AccessFs.READ_FILE)
    if policy.gpu:
        cards = [*Path("/dev").glob("nvidia*"), *Path("/dev").glob("dxg")]
        landlock.add_path_rule(*cards, access=_READ_WRITE | AccessFs.IOCTL_DEV)
        landlock.add_path_rule("/proc/self", access=_READ)
        landlock.add_path_rule("/proc/self/task", access=_READ_WRITE | AccessFs.TRUNCATE)
    landlock.apply()
    for file in (os.__file__, sys.modules["torch"].__file__):
        try:
            Path(file or "").open("rb").close()
        except PermissionError as error:
            raise OSError(
                f"Landlock cannot grant access to {file}. On WSL2 this happens under /mnt/c. "
                "Install Python and dlcg on a Linux file system, such as your home folder."
            ) from error


def restrict_system_calls(policy: Policy) -> None:
    seccomp, calls, allow = _filter()
    allow(_CALLS)
    allow("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    allow("tgkill", seccomp.Arg(0, seccomp.EQ, os.getpid()))
    if policy.threads:
        allow(_THREAD_CALLS)
        allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    # A filter cannot see clone3's flags. This answer makes the C library use clone.
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    if policy.gpu:
        allow(f"{_GPU_CALLS} open openat")
        allow("socket", seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX))
        # The driver unlinks its socket's name before binding it, and gives up if that is denied.
        for name in ("unlink", "unlinkat"):
            calls.add_rule(seccomp.ERRNO(errno.ENOENT), name)
    else:
        # Before Linux 6.2, Landlock lets O_TRUNC empty a file that is only readable.
        allow("open", seccomp.Arg(1, seccomp.MASKED_EQ, os.O_TRUNC, 0))
        allow("openat", seccomp.Arg(2, seccomp.MASKED_EQ, os.O_TRUNC, 0))
        # Other commands take locks, or have signals sent to another process.
        for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
            allow("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    calls.load()


class Seal:
    """The last step before entry code runs.

    Landlock hides what files hold, but not their links, sizes or existence, each of which could
    spell out code. A sealed process can make no call that takes a path.
    """

    def __init__(self) -> None:
        maps = Path("/proc/self/maps").read_bytes()
        self._clock_pages = re.findall(rb"^(\w+)-(\w+) .*\[vvar\w*\]$", maps, re.MULTILINE)

    def __call__(self) -> None:
        # The kernel shows the time in these pages. Blank ones send readers to the system call.
        for start, end in self._clock_pages:
            ctypes.CDLL(None).mmap(
                ctypes.c_void_p(int(start, 16)),
                ctypes.c_size_t(int(end, 16) - int(start, 16)),
                mmap.PROT_READ,
                mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED,
                -1,
                ctypes.c_long(0),
            )
        seccomp, calls, _ = _filter()
        calls.set_attr(seccomp.Attr.CTL_NNP, 0)
        calls.load()


def _filter() -> tuple[Any, Any, Any]:
    """The seccomp module, a filter that allows the sealed calls, and a way to allow more."""
    # Imported late: it fails without the system's libseccomp, which --trust does not need.
    import pyseccomp as seccomp

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EACCES))

    def allow(names: str, *conditions: object) -> None:
        for name in names.split():
            calls.add_rule(seccomp.ALLOW, name, *conditions)

    allow(_SEALED_CALLS)
    return seccomp, calls, allow
