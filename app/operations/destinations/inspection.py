"""Finds the repository in a chosen folder or on a server, or the place for a new one."""

import contextlib
import os
from collections.abc import Sequence

from app.desktop import drives
from app.desktop.folders import Folders
from app.desktop.mount_table import MountTable, disks_under
from app.desktop.shares import Shares
from app.domain.addresses import check_location
from app.domain.errors import HaypileError, Reason
from app.domain.location import SUBFOLDER, Address, Folder, Inspection
from app.domain.paths import is_within, parents
from app.jobs.process import EngineProcess
from app.jobs.tasks import FindRepository, RepoSpec
from app.locations import on_disk
from app.operations.destinations.new_repository import is_free
from app.operations.shared.access import space_at


def inspect(chosen: Address, sources: Sequence[bytes] = (), for_writing: bool = True) -> Inspection:
    """Writes nothing."""
    if not isinstance(chosen, bytes):
        repo = RepoSpec(check_location(chosen), "", False, Folders.from_environment(), None)
        return EngineProcess(FindRepository(repo)).run()
    if not Shares().answers(chosen):
        raise HaypileError(Reason.DESTINATION_ABSENT, chosen)
    return _inspect_folder(chosen, sources, for_writing)


def inspect_existing(chosen: Address, sources: Sequence[bytes] = ()) -> Inspection:
    """Raises unless there is a repository."""
    found = inspect(chosen, sources, for_writing=False)
    if not found.repository_id:
        shown = chosen if isinstance(chosen, bytes) else found.address
        raise HaypileError(Reason.NOT_A_REPOSITORY, shown)
    return found


def identify(folder: bytes) -> Inspection:
    """Inspects exactly this folder, and none of its subfolders."""
    folder = os.path.realpath(folder)
    identity = on_disk.identify(folder)
    location = location_of(folder)
    return Inspection(location, identity.id, identity.has_key) if identity else Inspection(location)


def location_of(folder: bytes) -> Folder:
    return drives.drive_of(folder) or Folder(folder)


def _inspect_folder(chosen: bytes, sources: Sequence[bytes], for_writing: bool) -> Inspection:
    folder = os.path.realpath(chosen)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, chosen)
    try:
        folder, identity = _repository_folder(folder)
    except OSError as error:
        _raise_if_foreign_drive(folder)
        raise HaypileError(Reason.DESTINATION_UNREADABLE, chosen, detail=str(error)) from None
    # Borg reads these as placeholders and as the start of an archive's name.
    if any(mark in folder for mark in (b"{", b"}", b"::", b"\n")):
        raise HaypileError(Reason.DESTINATION_NAME, folder)
    if not identity and any(map(_is_repository, parents(folder))):
        raise HaypileError(Reason.DESTINATION_NESTED, chosen)
    base = next(path for path in (folder, *parents(folder)) if os.path.lexists(path))
    if not os.path.isdir(base):
        raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, base)
    if for_writing and not identity and not os.access(base, os.W_OK | os.X_OK):
        _raise_if_foreign_drive(base)
        raise HaypileError(Reason.DESTINATION_UNWRITABLE, chosen)
    real_sources = [os.path.realpath(source) for source in sources]
    for source, real in zip(sources, real_sources, strict=True):
        if is_within(real, folder):
            raise HaypileError(Reason.SOURCE_IN_DESTINATION, source)
    return Inspection(
        location_of(folder),
        identity.id if identity else None,
        identity.has_key if identity else False,
        space_at(base),
        any(_on_one_disk(base, source) for source in real_sources),
    )


def _repository_folder(folder: bytes) -> tuple[bytes, on_disk.Identity | None]:
    """The folder if it is a repository or is free to become one, else a subfolder that is."""
    subfolders = (SUBFOLDER + (b" %d" % n if n > 1 else b"") for n in range(1, 100))
    # The top of a drive gets a subfolder even when empty: people put other things there.
    is_drive = os.path.ismount(folder) and drives.drive_of(folder) is not None
    for candidate in (folder, *(os.path.join(folder, name) for name in subfolders)):
        if identity := on_disk.identify(candidate):
            return candidate, identity
        is_top_of_drive = is_drive and candidate == folder
        if not os.path.lexists(candidate) or (is_free(candidate) and not is_top_of_drive):
            return candidate, None
    raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, folder)


def _is_repository(folder: bytes) -> bool:
    with contextlib.suppress(HaypileError):
        return on_disk.repository_id(folder) is not None
    return False


def _raise_if_foreign_drive(folder: bytes) -> None:
    drive = drives.drive_of(folder)
    if drive and not drive.relative_path and os.stat(folder).st_uid != os.geteuid():
        raise HaypileError(Reason.DRIVE_NOT_YOURS, folder, drive.label)


def _on_one_disk(first: bytes, second: bytes) -> bool:
    table = MountTable()
    one, other = table.holding(first), table.holding(second)
    return one == other or bool(disks_under(one) & disks_under(other))
