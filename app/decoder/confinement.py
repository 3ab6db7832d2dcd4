"""What the decoder gives up before it reads its first file."""

import contextlib
import ctypes
import fcntl
import os
import resource
import select
import signal
import struct
import sys

from app.domain.decoded import MAX_MEMORY

_PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 4, 38
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 444, 446
_ALL_BUT_READING = 0b1_1111_1111_0011
"""Landlock's first rights: to run, write, remove and make files."""


def confine() -> None:
    _die_with_parent()
    sys.dont_write_bytecode = True
    # When memory runs out, the kernel should end this process, and not one with the user's work.
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    _lower(resource.RLIMIT_DATA, MAX_MEMORY)
    _lower(resource.RLIMIT_FSIZE, 0)
    _lower(resource.RLIMIT_CORE, 0)
    libc = ctypes.CDLL(None)
    # A core dump would hold decrypted files, and one that is piped to a program ignores the limit.
    libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # Landlock also shuts it out of other processes' memory. Without it, both calls just fail.
    rights = struct.pack("Q", _ALL_BUT_READING)
    rules = libc.syscall(_LANDLOCK_CREATE_RULESET, rights, ctypes.c_size_t(len(rights)), 0)
    libc.syscall(_LANDLOCK_RESTRICT_SELF, rules, 0)


def _lower(kind: int, limit: int) -> None:
    present = resource.getrlimit(kind)[0]
    lowest = limit if present == resource.RLIM_INFINITY else min(limit, present)
    resource.setrlimit(kind, (lowest, lowest))


def _die_with_parent() -> None:
    """The parent holds our input open and never writes to it. SIGIO comes when it closes.

    PR_SET_PDEATHSIG would strike as soon as the thread that started us has ended.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([0], [], [], 0)[0]:
        os._exit(0)
