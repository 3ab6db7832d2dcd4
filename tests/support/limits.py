"""Makes the limit on processes bind a process of root's, which the kernel exempts.

limits.py COUNT PROGRAM ARGS...    runs the program with at most that many processes and threads
"""

import ctypes
import os
import resource
import sys

_UNUSED_IDS = 1 << 30
_PR_SET_SECUREBITS, _NO_SETUID_FIXUP, _PR_CAPBSET_DROP = 28, 4, 24
_CAPABILITIES_3, _SYS_ADMIN, _SYS_RESOURCE = 0x20080522, 21, 24


def obey_process_limit():
    """The real user becomes another, and two capabilities go. Access to files stays root's."""
    libc = ctypes.CDLL(None)
    assert libc.prctl(_PR_SET_SECUREBITS, _NO_SETUID_FIXUP, 0, 0, 0) == 0
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_3, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    for capability in (_SYS_ADMIN, _SYS_RESOURCE):
        assert libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0
        sets[0] &= ~(1 << capability)
    os.setresuid(_UNUSED_IDS + os.getpid(), 0, 0)  # The limit counts all of that user's.
    assert libc.capset(header, sets) == 0


if __name__ == "__main__":
    obey_process_limit()
    resource.setrlimit(resource.RLIMIT_NPROC, (int(sys.argv[1]),) * 2)
    os.execv(sys.argv[2], sys.argv[2:])
