"""An archive is a record, which names the chunks that hold its stream of items."""

from datetime import datetime
from typing import Any, NamedTuple, Protocol

import msgpack

from app.engine.repository.chunks import UnreadableError

MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    AssertionError,
    msgpack.UnpackException,
)
"""What parsing raises for a record or an item that is authentic but malformed."""
ARCHIVE_DAMAGE = (UnreadableError, *MALFORMED)


class ArchiveInfo(Protocol):
    """An entry of the manifest."""

    name: str
    id: bytes
    ts: datetime


class Record(NamedTuple):
    item_chunks: list[bytes]
    comment: str


def parse_record(data: bytes | memoryview) -> Record:
    """Does not verify the record's signature: the signed manifest names its id, and Borg 1.2.4
    leaves a stale signature on an archive that it renames.
    """
    fields = msgpack.unpackb(data, raw=True, strict_map_key=False)
    if fields[b"version"] != 1:
        raise ValueError("an archive of an unknown version")
    comment = fields.get(b"comment", b"").decode(errors="surrogateescape")
    return Record(list(fields[b"items"]), comment)


def item_unpacker() -> Any:
    return msgpack.Unpacker(raw=True, use_list=False, strict_map_key=False, max_buffer_size=0)
