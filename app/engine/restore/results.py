"""What became of one file, and why the target's file system refused a file or folder."""

import errno
import re
from typing import NamedTuple

from app.domain.paths import split
from app.domain.run import FileNote, NoteKind
from app.shortages import NO_SPACE

# FAT, exFAT, NTFS and Windows shares refuse these, each driver with an error of its own choice.
_NOT_ON_WINDOWS = re.compile(rb'["*:<>?\\|\x01-\x1f]|[. ]\Z')
_FOR_THOSE = (errno.ENOENT, errno.EINVAL)


class WriteResult(NamedTuple):
    path: bytes | None
    """Where the contents are now, if anywhere."""
    is_new: bool
    notes: tuple[FileNote, ...] = ()
    is_full: bool = False
    trashed: int = 0


def damaged(path: bytes, why: object) -> WriteResult:
    return WriteResult(None, False, (FileNote(NoteKind.DAMAGED, path, str(why)),))


def failed(path: bytes, error: OSError) -> WriteResult:
    return WriteResult(None, False, (note_on(path, error),), error.errno in NO_SPACE)


def note_on(path: bytes, error: OSError) -> FileNote:
    if error.errno in _FOR_THOSE and (found := _NOT_ON_WINDOWS.search(split(path)[1])):
        return FileNote(NoteKind.NAME_REFUSED, path, repr(found[0].decode()))
    kind = NoteKind.NAME_REFUSED if error.errno == errno.EILSEQ else NoteKind.NOT_RESTORED
    return FileNote(kind, path, error.strerror or "")
