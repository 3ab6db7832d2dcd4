"""Where the desktop's keyrings lie, and whether a program is serving them.

Such a program keeps no file open. It writes what it has in memory over whatever has the name.
"""

import contextlib
import os
from pathlib import Path

from app.desktop.folders import Folders

_FOLDERS = {"gnome-keyring-d": "keyrings"} | dict.fromkeys(
    ("kwalletd5", "kwalletd6", "ksecretd"), "kwalletd"
)
"""By the program's name, as the kernel shortens it."""


def in_use(folders: Folders) -> set[bytes]:
    found: set[bytes] = set()
    if not any((folders.data_home / name).is_dir() for name in _FOLDERS.values()):
        return found
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            name = _FOLDERS.get((process / "comm").read_text(errors="replace").strip())
            if name and _serves(process, folders.home):
                found.add(_real(folders, name))
    return found


def _serves(process: Path, home: Path) -> bool:
    try:
        return b"HOME=" + bytes(home) in (process / "environ").read_bytes().split(b"\0")
    except PermissionError:  # It may hide its memory even from its own user.
        return b"\nUid:\t%d\t" % os.getuid() in (process / "status").read_bytes()


def _real(folders: Folders, name: str) -> bytes:
    return os.path.realpath(bytes(folders.data_home / name))
