"""Renaming without replacing, writing past the cache, and waiting for the disk."""

import contextlib
import ctypes
import errno
import os
import stat

_libc = ctypes.CDLL(None, use_errno=True)
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1
_RWF_DONTCACHE = 0x80


def rename_unless_taken(old: bytes, new: bytes) -> bool:
    if _libc.renameat2(_AT_FDCWD, old, _AT_FDCWD, new, _RENAME_NOREPLACE) == 0:
        return True
    code = ctypes.get_errno()
    if code not in (errno.EEXIST, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code))
    # NFS and many FUSE file systems lack RENAME_NOREPLACE, so test and rename in two steps.
    if code == errno.EEXIST or os.path.lexists(new):
        return False
    os.rename(old, new)
    return True


def move_to_free_name(old: bytes, new: bytes) -> None:
    """Also moves a read-only folder of our own, whose `..` may not be rewritten as it is."""
    mode = os.lstat(old).st_mode
    with contextlib.ExitStack() as closing:
        if stat.S_ISDIR(mode) and not mode & stat.S_IWUSR:
            folder = os.open(old, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            closing.callback(os.close, folder)
            os.chmod(folder, stat.S_IMODE(mode) | stat.S_IWUSR)
            closing.callback(os.chmod, folder, stat.S_IMODE(mode))
        if not rename_unless_taken(old, new):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))


def write_uncached(descriptor: int, data: bytes | memoryview, offset: int) -> int:
    """Writes, starts write-back at once, and drops the pages that have reached the disk."""
    try:
        return os.pwritev(descriptor, [data], offset, _RWF_DONTCACHE)
    except NotImplementedError:  # A Python that was built for an old glibc, as conda's is.
        pass
    except OSError as error:
        if error.errno != errno.EOPNOTSUPP:  # Before Linux 6.14, and on some file systems.
            raise
    written = os.pwrite(descriptor, data, offset)
    with contextlib.suppress(OSError):
        os.posix_fadvise(descriptor, 0, offset + written, os.POSIX_FADV_DONTNEED)
    return written


def sync_entry(path: bytes) -> None:
    """A link or a device has no contents, and is synced with its folder."""
    if stat.S_IFMT(os.lstat(path).st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
        return
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems lack fsync.
            raise
    finally:
        os.close(descriptor)


def sync_file_system(path: bytes) -> None:
    """Raises if anything written there since the last sync was lost."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if _libc.syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
