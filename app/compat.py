"""Evens out Pythons: the newest, and conda's and uv's, which lack some of Linux's calls."""

import fcntl
import locale
import os
import sys

F_OFD_SETLK: int = getattr(fcntl, "F_OFD_SETLK", 37)
O_TMPFILE: int = getattr(os, "O_TMPFILE", 0o20000000 | os.O_DIRECTORY)

_MFD_CLOEXEC = 1


def memfd_create(name: str) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    import ctypes

    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def follow_legacy_locale() -> None:
    """From 3.15, Python reads and prints UTF-8 even on a Latin-1 terminal. This restarts it."""
    is_chosen = "utf8" in sys._xoptions or "PYTHONUTF8" in os.environ or hasattr(sys, "frozen")
    is_legacy = locale.getencoding() not in ("UTF-8", "utf-8", "ANSI_X3.4-1968", "ASCII")
    if sys.flags.utf8_mode and is_legacy and not is_chosen:
        os.execv(sys.executable, [sys.executable, "-Xutf8=0", *sys.orig_argv[1:]])
