"""Scheduled work gives way to whatever the user does."""

import contextlib
import os
from pathlib import Path

_NICENESS, _LOWEST_DISK_PRIORITY = 10, 7


def lower_priority() -> None:
    import psutil

    os.nice(_NICENESS)
    with contextlib.suppress(OSError, psutil.Error):
        psutil.Process().ionice(psutil.IOPRIO_CLASS_BE, _LOWEST_DISK_PRIORITY)
    # With autogrouping, niceness counts only within our own session unless the group gets it.
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))
