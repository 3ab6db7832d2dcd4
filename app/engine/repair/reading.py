"""Reads chunks and lists of files from a repository in which any of them may be damaged."""

from collections.abc import Iterator
from typing import Any

import msgpack
from borg.constants import LIST_SCAN_LIMIT
from borg.crypto.low_level import CryptoError
from borg.helpers import IntegrityError
from borg.remote import RemoteRepository
from borg.repository import Repository

Item = dict[bytes, Any]

DAMAGE = (IntegrityError, Repository.ObjectNotFound, RemoteRepository.RPCError)


class ChunkLostError(Exception):
    def __init__(self, chunk_id: bytes):
        super().__init__(chunk_id.hex())
        self.chunk_id = chunk_id


def chunk_ids(repository: Any) -> Iterator[bytes]:
    marker = None
    while page := repository.list(limit=LIST_SCAN_LIMIT, marker=marker):
        yield from page
        marker = page[-1]


def stored_chunk(repository: Any, chunk_id: bytes) -> bytes | None:
    try:
        return bytes(repository.get(chunk_id))
    except DAMAGE:
        return None
    except OSError as error:
        if isinstance(error, PermissionError) or not isinstance(repository, Repository):
            raise
        return None


def replace_chunk(repository: Any, chunk_id: bytes, stored: bytes) -> bool:
    """Borg reads the head of the entry that it replaces, and counts down its segment. If one is
    damaged or forgotten, a server takes the chunk only after its own repair."""
    try:
        repository.put(chunk_id, stored)
    except (*DAMAGE, OSError, KeyError):
        if not isinstance(repository, Repository):
            return False
        repository.index.pop(chunk_id, None)
        repository.put(chunk_id, stored)
    return True


class Reader:
    """For the one thread that may use Borg's compressors."""

    def __init__(self, repository: Any, key: Any):
        self.repository, self.key = repository, key

    def read(self, chunk_id: bytes) -> bytes:
        try:
            if stored := stored_chunk(self.repository, chunk_id):
                return bytes(self.key.decrypt(chunk_id, stored))
        except (IntegrityError, CryptoError, ValueError):
            pass
        raise ChunkLostError(chunk_id)

    def can_read(self, chunk_id: bytes) -> bool:
        try:
            self.read(chunk_id)
        except ChunkLostError:
            return False
        return True

    def lists_of(self, archive_id: bytes) -> list[bytes]:
        record = msgpack.unpackb(self.read(archive_id), raw=True, strict_map_key=False)
        return list(record[b"items"])

    def items(self, lists: list[bytes]) -> Iterator[Item]:
        unpacker = msgpack.Unpacker(
            raw=True, use_list=False, strict_map_key=False, max_buffer_size=0
        )
        for chunk_id in lists:
            unpacker.feed(self.read(chunk_id))
            yield from unpacker
