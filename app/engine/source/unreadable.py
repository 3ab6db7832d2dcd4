"""Finds what this account may not read, without opening a file."""

import errno
import os
import stat

from app.domain.paths import prefix_of
from app.domain.run import FileNote
from app.engine.runtime.parent import ParentConnection
from app.engine.source.walk import SourceFolder, Walk
from app.engine.syscalls import Status
from app.jobs.tasks import FindUnreadable

DENIED = PermissionError(errno.EACCES, os.strerror(errno.EACCES))
_USER = os.geteuid()


def find_unreadable(task: FindUnreadable, parent: ParentConnection) -> list[FileNote]:
    walk = Walk(task.scope)
    for folder in walk:
        parent.raise_if_stopped()
        for name, status in folder.files:
            if is_denied(folder, name, status):
                walk.fail(prefix_of(folder.path) + name, DENIED)
    return [note for note in walk.notes if note.is_unreadable]


def is_denied(folder: SourceFolder, name: bytes, status: Status) -> bool:
    """The mode settles it for one's own files. For others the system knows of groups and ACLs."""
    if not stat.S_ISREG(status.st_mode) or (
        status.st_uid == _USER and status.st_mode & stat.S_IRUSR
    ):
        return False
    return not os.access(prefix_of(folder.path) + name, os.R_OK, effective_ids=True)
