"""With the home folder full or read-only, Haypile restores from a copy of its state in memory.

The copy lasts until the home folder works again, so that one command can follow another.
"""

import contextlib
import os
import shutil
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from app.desktop.folders import SCRATCH, Folders, first_unwritable, folder_in_memory
from app.desktop.shares import Shares
from app.domain.errors import HaypileError, Problem, Reason
from app.jobs import locks
from app.locations import on_disk
from app.store.store import Store

_NOT_COPIED = shutil.ignore_patterns("*-shm", "*.seen*", "window.*", "*.damaged")


class Scratch(Enum):
    NEVER = auto()
    IF_NEEDED = auto()
    ALWAYS = auto()
    """The home folder passes the test, but has turned out to lack room."""


def choose_folders(lasting: Folders, scratch: Scratch) -> Folders:
    obstacle = obstacle_in(lasting)
    if obstacle:
        with contextlib.suppress(HaypileError, OSError):
            _release_reserves(_copy(lasting, obstacle), obstacle.path)
        obstacle = obstacle_in(lasting)
    if scratch is Scratch.ALWAYS:
        obstacle = obstacle or Problem(Reason.LOCAL_STATE_UNWRITABLE, bytes(lasting.cache))
    if not obstacle:
        _remove_copy(lasting)
    return _copy(lasting, obstacle) if obstacle and scratch is not Scratch.NEVER else lasting


def obstacle_in(lasting: Folders) -> Problem | None:
    if os.path.exists(lasting.settings) and not os.access(lasting.settings, os.W_OK):
        return Problem(Reason.LOCAL_STATE_UNWRITABLE, bytes(lasting.data))
    return first_unwritable((lasting.data, lasting.state, lasting.cache))


def _copy(lasting: Folders, obstacle: Problem) -> Folders:
    """What cannot be copied is rebuilt from the destination, as on a new computer."""
    copy, top = replace(lasting, obstacle=obstacle), folder_in_memory(lasting, SCRATCH)
    stamp, version = top / "stamp", _version_of(lasting)
    with locks.exclusively(top / "lock"):
        if not stamp.exists() or stamp.read_text() != version:
            for folder in (copy.data, copy.cache):
                shutil.rmtree(folder, ignore_errors=True)
            _copy_folder(lasting.data, copy.data)
            stamp.write_text(version)
        if not copy.catalogs.exists() and _size(lasting.catalogs) < shutil.disk_usage(top).free / 2:
            _copy_folder(lasting.catalogs, copy.catalogs)
    return copy


def _remove_copy(lasting: Folders) -> None:
    """Not while a job or a mount may be reading it."""
    if os.path.exists(lasting.scratch / "stamp"):
        with contextlib.suppress(HaypileError, OSError):
            top = folder_in_memory(lasting, SCRATCH)
            held = (path for path in top.glob("state/locks/*") if path.is_file())
            if all(locks.is_free(path, exclusive=True) for path in held):
                (top / "stamp").unlink()
                for name in ("data", "cache"):
                    shutil.rmtree(top / name, ignore_errors=True)


def _copy_folder(source: Path, target: Path) -> None:
    with contextlib.suppress(OSError):
        shutil.copytree(source, target, ignore=_NOT_COPIED, copy_function=_copy_privately)
    for folder in (target, *target.rglob("*/")):
        with contextlib.suppress(OSError):
            folder.chmod(0o700)


def _copy_privately(source: str, target: str) -> None:
    os.chmod(shutil.copyfile(source, target), 0o600)


def _version_of(lasting: Folders) -> str:
    found = (
        path.stat()
        for path in (lasting.settings, *lasting.data.glob("*.spare"))
        if os.path.exists(path)
    )
    return repr([os.fspath(lasting.data), *((s.st_size, s.st_mtime_ns) for s in found)])


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*"))


def _release_reserves(copy: Folders, full: bytes) -> None:
    """Backups on the home folder's own disk could otherwise never be deleted once it is full."""
    with contextlib.closing(Store(copy.settings)) as store:
        folders = {d.address for _, d in store.plans.destinations() if not d.location.is_remote}
    for folder in filter(Shares().answers, folders):
        with contextlib.suppress(OSError):
            for reserve in on_disk.reserve_files(Path(os.fsdecode(folder))):
                if reserve.stat().st_dev == os.stat(full).st_dev:
                    reserve.unlink()
