"""The names of a mount of backups, and of the folders in it."""

import os
import zlib
from collections import Counter
from pathlib import Path

from app.domain.backup import Backup

MOUNT_KIND = "fuse.haypile"
LATEST = b"latest"


def mount_source(state_folder: Path, plan_id: str) -> bytes:
    """The source field in the mount table. It tells our mounts from other users' and the demo's."""
    return b"haypile-%08x-%s" % (zlib.crc32(os.fsencode(state_folder)), plan_id.encode())


class FolderNames:
    """Names backups by local time, without colons, so that a folder can be copied to any drive.

    Two backups can share a time, as when summer time ends. A name is never changed or given out
    again, so a path in an open mount keeps its meaning when one of the two is deleted.
    """

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()
        self._by_id: dict[str, bytes] = {}

    def of(self, backup: Backup) -> bytes:
        if backup.id not in self._by_id:
            time = f"{backup.time.astimezone():%Y-%m-%d %H.%M.%S}"
            self._uses[time] += 1
            uses = self._uses[time]
            self._by_id[backup.id] = (time if uses == 1 else f"{time} ({uses})").encode()
        return self._by_id[backup.id]
