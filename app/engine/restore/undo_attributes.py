"""Gives back the attributes that a restore changed, except those that were changed again since."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterator

from app.catalog.undo_record import Attributes, Resetting
from app.domain.paths import split
from app.engine.restore.journal import Journal, attributes_of
from app.engine.restore.undo_steps import Steps


class AttributeResetter:
    def __init__(self, steps: Steps, journal: Journal, is_reachable: Callable[[bytes], bool]):
        self._steps, self._journal, self._is_reachable = steps, journal, is_reachable
        self._wanted: dict[bytes, Attributes] = {}
        self._opened: dict[bytes, os.stat_result] = {}

    def decide(self) -> None:
        """Call before anything is moved, since that changes folders' times."""
        steps, wanted = self._steps, self._wanted
        for path, found in steps.found.items():
            is_folder = stat.S_ISDIR(found.mode)
            is_unchanged_file = found == steps.left.get(path) and not is_folder
            if is_unchanged_file or path in steps.folders or not (now := self._current(path)):
                continue
            left = steps.left.get(path, now)  # A killed restore has not recorded it.
            fields = (f if n == e else n for f, e, n in zip(found, left, now, strict=True))
            wanted[path] = Attributes._make(fields)._replace(inode=found.inode)
            if is_folder and (earlier := steps.resetting.get(path)):
                wanted[path] = wanted[path]._replace(modified=earlier.modified)
        self._journal.append(Resetting(wanted), is_change=False)

    def open(self, folder: bytes) -> None:
        """Lets us write into a read-only folder that we own, until `finish`."""
        status = os.lstat(folder) if os.path.isdir(folder) else None
        if status and stat.S_ISDIR(status.st_mode) and ~status.st_mode & stat.S_IRWXU:
            with contextlib.suppress(OSError):
                os.chmod(folder, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
                self._opened[folder] = status

    def finish(self, is_done: bool) -> Iterator[tuple[bytes, OSError]]:
        for folder, status in self._opened.items():
            with contextlib.suppress(OSError):
                if os.path.samestat(os.lstat(folder), status):
                    os.chmod(folder, stat.S_IMODE(status.st_mode))
        for path, wanted in sorted(self._wanted.items(), reverse=True) if is_done else ():
            now = self._current(path)
            if now and now != wanted and _is_same_entry(now, wanted):
                try:
                    _set(path, now, wanted)
                except OSError as error:
                    if now._replace(modified=0) != wanted._replace(modified=0):
                        yield path, error

    def _current(self, path: bytes) -> Attributes | None:
        return attributes_of(path) if self._is_reachable(split(path)[0]) else None


def _is_same_entry(now: Attributes, then: Attributes) -> bool:
    return (now.inode, stat.S_IFMT(now.mode)) == (then.inode, stat.S_IFMT(then.mode))


def _set(path: bytes, now: Attributes, wanted: Attributes) -> None:
    """Only the owner may set a time, so that failing alone is no shortfall."""
    if now.owner != wanted.owner:
        os.chown(path, *wanted.owner, follow_symlinks=False)
    for name in now.extended.keys() - wanted.extended.keys():
        os.removexattr(path, name, follow_symlinks=False)
    if not stat.S_ISLNK(now.mode) and now[1:3] != wanted[1:3]:
        os.chmod(path, stat.S_IMODE(wanted.mode))
    for name, value in wanted.extended.items():
        if now.extended.get(name) != value:
            os.setxattr(path, name, value, follow_symlinks=False)
    accessed = os.lstat(path).st_atime_ns
    os.utime(path, ns=(accessed, wanted.modified), follow_symlinks=False)
