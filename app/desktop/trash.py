"""Moves files to the trash, following the FreeDesktop.org specification.

Several processes may do so at once. Nothing is copied to another file system, since the file may be
in an encrypted vault. The usual library guarantees neither.
"""

import contextlib
import itertools
import os
import secrets
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from app.desktop.mount_table import MountTable
from app.domain.paths import parents, prefix_of, split

_LONGEST_NAME = 200

Move = Callable[[bytes, bytes], None]


class Trash:
    def __init__(self, data_home: bytes):
        self._home = data_home + b"/Trash"
        self._table: MountTable | None = None

    def put(self, path: bytes, endings: Sequence[bytes] = (b"",), move: Move = os.rename) -> bool:
        """Trashes `path` + each ending, under one common name. False if there is no trash."""
        for trash, top in self._candidates(path):
            with contextlib.suppress(OSError):
                _prepare(trash, path + endings[0], is_shared=bool(top))
                _put_into(trash, path, path[len(top) :], endings, move)
                return True
        return False

    def _candidates(self, path: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Trash folders to try, each with the folder that its recorded paths are relative to."""
        yield self._home, b""
        self._table = self._table or MountTable()
        top, uid = prefix_of(self._table.holding(split(path)[0]).folder), os.geteuid()
        with contextlib.suppress(OSError):
            mode = os.lstat(top + b".Trash").st_mode
            if stat.S_ISDIR(mode) and mode & stat.S_ISVTX:
                yield top + b".Trash/%d" % uid, top
        with contextlib.suppress(OSError):
            if os.stat(top).st_dev == os.stat(split(path)[0]).st_dev:  # Not a subvolume below it.
                yield top + b".Trash-%d" % uid, top


def forget(trashed: bytes) -> None:
    """Removes the `.trashinfo` of a file that has left the trash."""
    files, name = split(trashed)
    if not os.path.lexists(trashed):
        with contextlib.suppress(OSError):
            os.unlink(_info(split(files)[0], name))


def _info(trash: bytes, name: bytes) -> bytes:
    return b"%b/info/%b.trashinfo" % (trash, name)


def _prepare(trash: bytes, path: bytes, is_shared: bool) -> None:
    # `makedirs` would leave the parents' mode to the umask, which a restore's workers clear.
    for folder in reversed([trash, *parents(trash)]):
        if not os.path.lexists(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
    # A file system without owners shows the same owner for everything.
    status = os.stat(trash, follow_symlinks=not is_shared)
    owners = os.geteuid(), os.lstat(path).st_uid
    if not stat.S_ISDIR(status.st_mode) or status.st_uid not in owners:
        raise PermissionError("Somebody else made it")
    for folder in (b"/files", b"/info"):
        os.makedirs(trash + folder, 0o700, exist_ok=True)


def _put_into(
    trash: bytes, path: bytes, origin: bytes, endings: Sequence[bytes], move: Move
) -> None:
    name = split(path)[1][-_LONGEST_NAME:]
    others = (b"%b-%b" % (secrets.token_hex(4).encode(), name) for _ in itertools.count())
    for free in itertools.chain([name], others):
        with contextlib.suppress(FileExistsError), contextlib.ExitStack() as undo:
            for ending in endings:
                undo.callback(os.unlink, _claim(trash, free + ending, origin + ending))
            for ending in endings:
                move(path + ending, file := b"%b/files/%b" % (trash, free + ending))
                undo.callback(os.rename, file, path + ending)
            undo.pop_all()
            return


def _claim(trash: bytes, name: bytes, origin: bytes) -> bytes:
    """Reserves the name by creating its `.trashinfo` file, and returns that file's path."""
    if os.path.lexists(b"%b/files/%b" % (trash, name)):
        raise FileExistsError
    info = _info(trash, name)
    descriptor = os.open(info, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with open(descriptor, "w") as record:
            now = time.strftime("%Y-%m-%dT%H:%M:%S")
            record.write(f"[Trash Info]\nPath={quote(origin)}\nDeletionDate={now}\n")
    except OSError:
        os.unlink(info)  # The disk is full.
        raise
    return info
