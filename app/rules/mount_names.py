"""What a mount and the folders in it are called."""

import os
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from app.model.backup import Backup

MOUNT_KIND = "fuse.haypile"
LATEST = b"latest"


def mount_source(state_folder: Path, plan_id: str) -> bytes:
    """As the mount table shows it. It tells our mounts from other users' and the demo's."""
    return b"haypile-%08x-%s" % (zlib.crc32(os.fsencode(state_folder)), plan_id.encode())


def folder_names(backups: Sequence[Backup]) -> dict[str, bytes]:
    """By backup id. Local time, without colons, so that a folder can be copied to any drive."""
    uses: Counter[str] = Counter()
    names = {}
    for backup in backups:
        name = f"{backup.time.astimezone():%Y-%m-%d %H.%M.%S}"
        uses[name] += 1
        names[backup.id] = (name if uses[name] == 1 else f"{name} ({uses[name]})").encode()
    return names
