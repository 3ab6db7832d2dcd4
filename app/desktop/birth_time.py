"""When a file was created. A rename keeps this time, and nothing can set it."""

import ctypes
import struct

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")
"""Of `struct statx`, only the mask and the birth time's seconds and nanoseconds."""
_libc = ctypes.CDLL(None)


def birth_time(path: bytes) -> int | None:
    """In nanoseconds. None if the file is gone, or its file system does not tell."""
    result = ctypes.create_string_buffer(_STATX.size)
    if _libc.statx(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result):
        return None
    mask, seconds, nanoseconds = _STATX.unpack(result.raw)
    return seconds * 10**9 + nanoseconds if mask & _STATX_BTIME and seconds else None
