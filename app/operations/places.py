"""Turns a chosen folder into a repository: by adopting the one there, or by creating one."""

import contextlib
import errno
import os
import shutil
from collections.abc import Callable, Sequence

from app.borg import on_disk
from app.borg.child import Child
from app.borg.tasks import CreateRepository
from app.desktop import drives
from app.desktop.mount_table import MountTable, disks_under
from app.errors import HaypileError, Reason
from app.model.paths import is_within, parents
from app.model.place import Place
from app.operations.access import space_at

SUBFOLDER = b"Haypile"
STAGING = b".haypile-set-up"


def inspect(chosen: bytes, sources: Sequence[bytes] = (), for_writing: bool = True) -> Place:
    """Writes nothing."""
    folder = os.path.realpath(chosen)
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, chosen)
    try:
        folder, identity = _repository_folder(folder)
    except OSError as error:
        _raise_if_foreign_drive(folder)
        raise HaypileError(Reason.DESTINATION_UNWRITABLE, chosen, detail=str(error)) from None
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
    return Place(
        folder,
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
        if not os.path.lexists(candidate) or (
            _is_free(candidate) and not (is_drive and candidate == folder)
        ):
            return candidate, None
    raise HaypileError(Reason.DESTINATION_NOT_A_FOLDER, folder)


def _is_free(folder: bytes) -> bool:
    """Empty, but for what a set-up that was killed left behind."""
    if not os.path.isdir(folder):
        return False
    names = os.listdir(folder)
    return not names or (STAGING in names and all(map(_is_borgs, names)))


def _is_borgs(name: bytes) -> bool:
    return name in (STAGING, b"README", b"data", b"nonce") or name.startswith(
        (b"index.", b"hints.", b"integrity.")
    )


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


def create_repository(
    folder: bytes,
    password: str | None,
    keep_password: Callable[[str], None],
    undo: contextlib.ExitStack,
) -> str:
    """Built aside and moved in once its password is kept, `config` last.

    So whenever this is killed, there is either no repository or one whose password is known.
    """
    staging = os.path.join(folder, STAGING)
    try:
        for missing in reversed(
            [path for path in (folder, *parents(folder)) if not os.path.lexists(path)]
        ):
            os.mkdir(missing, 0o700 if missing == folder else 0o777)
            undo.callback(_quietly, os.rmdir, missing)
        if not _is_free(folder):
            raise HaypileError(Reason.DESTINATION_BUSY, folder)
        _clear(folder)
        undo.callback(_quietly, _clear, folder)
        Child(CreateRepository(staging, password)).run()
        repository_id = on_disk.repository_id(staging) or ""
        keep_password(repository_id)
        for name in sorted(os.listdir(staging), key=lambda name: name == b"config"):
            os.rename(os.path.join(staging, name), os.path.join(folder, name))
        os.rmdir(staging)
    except OSError as error:
        full = error.errno == errno.ENOSPC
        reason = Reason.DESTINATION_FULL if full else Reason.DESTINATION_UNWRITABLE
        raise HaypileError(reason, folder, detail=str(error)) from None
    except HaypileError as error:
        if error.problem.path == staging:
            raise HaypileError(error.reason, folder, detail=error.problem.detail) from None
        raise
    return repository_id


def _clear(folder: bytes) -> None:
    """Only ever for a repository that this set-up, or one that was killed, has just made."""
    for name in sorted(os.listdir(folder), key=lambda name: (name != b"config", name == STAGING)):
        if name == b"config" or _is_borgs(name):
            path = os.path.join(folder, name)
            (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)


def _quietly(action: Callable[[bytes], None], path: bytes) -> None:
    with contextlib.suppress(OSError):
        action(path)
