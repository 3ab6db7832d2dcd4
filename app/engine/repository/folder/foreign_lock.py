"""Borg's lock in a folder, held by another computer. Nothing here tells if that still runs."""

import contextlib
import json
import time
from pathlib import Path

from borg import platform

_SECONDS_UNTIL_ABANDONED = 3 * 3600


def has_foreign_writer(repository: Path) -> bool:
    return bool(_writers(repository) - {platform.get_process_id()[0]})


def abandoned_by(repository: Path) -> str | None:
    """The name of the computer, if only others hold the lock and nothing has moved for hours."""
    hosts = _writers(repository)
    with contextlib.suppress(OSError, ValueError):
        roster = json.loads((repository / "lock.roster").read_bytes())
        hosts |= {host for holders in roster.values() for host, _, _ in holders}
    if not hosts or platform.get_process_id()[0] in hosts:
        return None
    with contextlib.suppress(OSError, ValueError):
        files = (*repository.glob("lock.roster"), *repository.glob("lock.exclusive/*"))
        moved = max(each.stat().st_mtime for each in (*files, *repository.glob("data/*")))
        if abs(time.time() - moved) > _SECONDS_UNTIL_ABANDONED:
            return min(hosts).partition("@")[0]
    return None


def _writers(repository: Path) -> set[str]:
    """A holder's file is named HOST.PROCESS-THREAD."""
    return {each.name.rpartition(".")[0] for each in repository.glob("lock.exclusive/*")}
