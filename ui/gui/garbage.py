"""Collects Python's reference cycles on the GUI thread, and on no other."""

import gc

from PySide6.QtCore import QObject, QTimer

_MILLISECONDS_BETWEEN_LOOKS = 2000


def collect_only_on_this_thread(application: QObject) -> None:
    """Left to itself, Python collects on whichever thread happens to allocate.

    A Qt object that is destroyed on a job's thread leaves its timers running, and the next one
    to fire crashes the process.
    """
    gc.disable()
    timer = QTimer(application, interval=_MILLISECONDS_BETWEEN_LOOKS)
    timer.timeout.connect(_collect_if_due)
    timer.start()


def _collect_if_due() -> None:
    counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
    if due := [generation for generation, (count, most) in enumerate(counts) if count > most]:
        gc.collect(max(due))
