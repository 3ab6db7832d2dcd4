"""Values as the local files store many of them in one row: MessagePack, compressed."""

import threading
from typing import Any

import apsw
import msgpack
import zstandard


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=-1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codecs = _Codecs()


def compress(data: bytes) -> bytes:
    return _codecs.compress(data)


def decompress(stored: bytes) -> bytes:
    try:
        return _codecs.decompress(stored)
    except (zstandard.ZstdError, TypeError, MemoryError) as error:  # Its size may be damaged too.
        raise apsw.CorruptError(f"unreadable block: {error}") from None


def pack(value: object) -> bytes:
    return compress(msgpack.packb(value))


def unpack(stored: bytes) -> Any:
    return msgpack.unpackb(decompress(stored))
