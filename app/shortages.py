"""Tells when an error means that this computer lacks memory, descriptors, processes or space."""

import ctypes
import errno
import logging
import mmap
import os
import tempfile
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path

from app.domain.errors import HaypileError, Problem, Reason

log = logging.getLogger(__name__)

NO_PERMISSION = (errno.EACCES, errno.EPERM, errno.EROFS)
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
ROOM_TO_WORK = 1 << 20

_BY_ERRNO: dict[int | None, Reason] = {
    errno.EMFILE: Reason.OUT_OF_DESCRIPTORS,
    errno.ENFILE: Reason.OUT_OF_DESCRIPTORS,
    errno.ENOMEM: Reason.OUT_OF_MEMORY,
    errno.ENOBUFS: Reason.OUT_OF_MEMORY,
    errno.EAGAIN: Reason.OUT_OF_PROCESSES,
}
# The loader, zstd, SQLite and Python's own threads give no error number.
_BY_WORDS = {
    "MemoryError": Reason.OUT_OF_MEMORY,
    "NoMemError": Reason.OUT_OF_MEMORY,
    "Cannot allocate memory": Reason.OUT_OF_MEMORY,
    "failed to map segment": Reason.OUT_OF_MEMORY,
    "not enough memory": Reason.OUT_OF_MEMORY,
    "can't allocate lock": Reason.OUT_OF_MEMORY,
    "Too many open files": Reason.OUT_OF_DESCRIPTORS,
    "can't start new thread": Reason.OUT_OF_PROCESSES,
    "fork: Resource temporarily unavailable": Reason.OUT_OF_PROCESSES,
}
_DESCRIPTORS_TO_WORK = 4
_KEEP_SIZE = 1
"""Without it, FAT would write zeros."""
_BYTES_FOR_REPORTING = 8 << 20
_BYTES_FOR_A_THREAD = 10 << 20
_start_thread = threading.Thread.start


def memory_for_reporting() -> mmap.mmap:
    """Hold it around work, so that there is memory left to say that memory ran out."""
    return mmap.mmap(-1, _BYTES_FOR_REPORTING, mmap.MAP_PRIVATE)


def guard_thread_starts() -> None:
    """Python waits for ever for a thread that gets its stack, and then no memory to begin with."""
    threading.Thread.start = _start_with_room  # type: ignore[method-assign,assignment]


def _start_with_room(thread: threading.Thread) -> None:
    try:
        mmap.mmap(-1, _BYTES_FOR_A_THREAD, mmap.MAP_PRIVATE).close()
    except OSError:
        raise RuntimeError("not enough memory for a thread") from None
    _start_thread(thread)


def problem_of_exception(error: BaseException) -> Problem:
    """A shortage comes first, whatever the code that met it made of it. The unknown is a bug."""
    if problem := shortage_behind(error):
        return problem
    if isinstance(error, HaypileError):
        return error.problem
    if isinstance(error, OSError) and error.errno:
        return system_error(error)
    # Python and its extensions raise all sorts when an allocation fails.
    if problem := present_shortage(repr(error)):
        return problem
    return Problem(Reason.UNEXPECTED, detail="".join(traceback.format_exception(error)))


def problem_of(error: Exception) -> Problem:
    """Like `problem_of_exception`, where work in the background ends. A bug is logged."""
    problem = problem_of_exception(error)
    if problem.reason is Reason.UNEXPECTED and not isinstance(error, HaypileError):
        log.error("Work in the background failed unexpectedly", exc_info=error)
    return problem


def system_error(error: OSError) -> Problem:
    """For one that we know nothing more about."""
    return Problem(Reason.SYSTEM_ERROR, subject=error.strerror or "", detail=str(error))


def shortage_behind(error: BaseException) -> Problem | None:
    """Looks at the errors that led to this one too, since libraries wrap them."""
    for each in _chain(error):
        # The words in Borg's errors may be a server's.
        if isinstance(each, HaypileError) or type(each).__module__.startswith("borg"):
            problem = None
        elif not isinstance(each, OSError) or each.errno is None:
            problem = shortage_in(f"{type(each).__name__}: {each}")
        elif reason := _BY_ERRNO.get(each.errno):
            problem = Problem(reason, detail=str(each))
        else:
            problem = temporary_shortage(str(each)) if _is_about_temporary_folder(each) else None
        if problem:
            return problem
    return None


def raise_if_shortage(error: BaseException) -> None:
    """Call before taking an error for damage, or for a file that is absent."""
    if problem := shortage_behind(error):
        raise HaypileError.of(problem) from None


def shortage_in(text: str) -> Problem | None:
    """For what a process printed before it died."""
    reason = next((reason for words, reason in _BY_WORDS.items() if words in text), None)
    return Problem(reason, detail=text) if reason else None


def present_shortage(detail: str) -> Problem | None:
    """Tests the limits on memory and descriptors, for an error that does not say what it lacked."""
    held: list[int] = []
    try:
        mmap.mmap(-1, 4 * _BYTES_FOR_REPORTING, mmap.MAP_PRIVATE).close()
        held.extend(os.open("/", os.O_PATH) for _ in range(_DESCRIPTORS_TO_WORK))
    except OSError as error:
        return Problem(_BY_ERRNO.get(error.errno, Reason.OUT_OF_MEMORY), detail=detail)
    finally:
        for descriptor in held:
            os.close(descriptor)
    return None


def temporary_shortage(detail: str) -> Problem | None:
    """Tests the temporary folder, for a lack of space that names no file."""
    folder = temporary_folder()
    if not write_error(folder):
        return None
    return Problem(Reason.TEMPORARY_FOLDER_FULL, os.fsencode(folder), detail=detail)


def temporary_folder() -> Path:
    return Path(tempfile.tempdir or os.environ.get("TMPDIR") or "/tmp")


def write_error(folder: Path, size: int = ROOM_TO_WORK) -> OSError | None:
    """Why that many bytes cannot be written in the folder. Only trying reveals a full quota."""
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.exists(each))
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            if not allocate(file.fileno(), 0, size, _KEEP_SIZE):
                file.write(b"?")
    except OSError as error:
        return error if error.errno in (*NO_SPACE, *NO_PERMISSION, errno.EIO) else None
    return None


def allocate(descriptor: int, offset: int, size: int, mode: int = 0) -> bool:
    """False if the file system cannot. `os.posix_fallocate` would then write to every block."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.fallocate64(descriptor, mode, ctypes.c_int64(offset), ctypes.c_int64(size)) == 0:
        return True
    if (code := ctypes.get_errno()) in (errno.EOPNOTSUPP, errno.ENOSYS):
        return False
    raise OSError(code, os.strerror(code))


def _is_about_temporary_folder(error: OSError) -> bool:
    if error.errno == errno.ENOENT:
        return "No usable temporary directory" in str(error)
    if error.errno not in NO_SPACE or not isinstance(error.filename, str | bytes):
        return False
    return Path(os.fsdecode(error.filename)).parent == temporary_folder()


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__
