"""Collects Python's reference cycles on the GUI thread alone, and keeps the heap small."""

import ctypes
import gc
import time

from PySide6.QtCore import QAbstractEventDispatcher

_SECONDS_BETWEEN_LOOKS = 2
_M_ARENA_MAX = -8


def collect_only_on_this_thread() -> None:
    """Left to itself, Python collects on whichever thread happens to allocate.

    A Qt object that is destroyed on a job's thread leaves its timers running, and the next one
    to fire crashes the process. There is no timer here, which would wake an idle tray: it looks
    when the event loop has been woken anyway, and is about to sleep again.
    """
    next_look = 0.0

    def look() -> None:
        nonlocal next_look
        if time.monotonic() >= next_look:
            next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            _collect_if_due()

    gc.disable()
    QAbstractEventDispatcher.instance().aboutToBlock.connect(look)


def share_one_heap() -> None:
    """The C library would give each thread its own, and keep the freed memory of all of them."""
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_memory_back() -> None:
    """After much has been dropped. The C library would keep what is freed, for later use."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)


def _collect_if_due() -> None:
    counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
    if due := [generation for generation, (count, most) in enumerate(counts) if count > most]:
        gc.collect(max(due))
