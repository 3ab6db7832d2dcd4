"""Borg's items as plain dictionaries, which cost a fraction of its `Item` objects."""

import hashlib
import stat
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import msgpack

Item = dict[bytes, Any]

_STROKES = str.maketrans("øłđħı", "oldhi")
_LATEST_TIME = 2**63 - 1

pack_in_order: Callable[[Item], bytes] = msgpack.Packer(use_bin_type=False).pack
"""Like `pack`, for an item whose keys are in order already."""


def pack(item: Item) -> bytes:
    """Byte for byte as Borg packs it, so that equal items compare and deduplicate as equal."""
    return pack_in_order(in_order(item))


def in_order(item: Item) -> Item:
    return {key: item[key] for key in sorted(item)}


def unpack(packed: bytes) -> Item:
    item: Item = msgpack.unpackb(packed, raw=True, use_list=False, strict_map_key=False)
    return item


def implied_folder(path: bytes) -> bytes:
    """A placeholder item for a folder that is not stored, though something below it is."""
    return pack({b"path": path[1:], b"mode": stat.S_IFDIR | 0o755, b"mtime": 0})


def is_implied(item: Item) -> bool:
    return b"uid" not in item


def time_of(item: Item, key: bytes = b"mtime") -> int:
    value = item[key]
    return int.from_bytes(value, "little", signed=True) if isinstance(value, bytes) else int(value)


def packed_time(time_ns: int) -> int | bytes:
    """Borg packs a time that does not fit 64 bits as little-endian bytes."""
    bits = time_ns.bit_length()
    return time_ns.to_bytes((bits + 9) // 8, "little", signed=True) if bits > 63 else time_ns


def as_listed(time_ns: int) -> int:
    """Clamps a time to the catalog's range, the years 1678 to 2262. The item has the true time."""
    if abs(time_ns) <= _LATEST_TIME:
        return time_ns
    return _LATEST_TIME if time_ns > 0 else -_LATEST_TIME


def size_of(item: Item) -> int:
    return sum(chunk[1] for chunk in item.get(b"chunks", ()))


def has_times_of(item: Item, status: Any) -> bool:
    """Whether a file with this `stat` result looks as it did when the item was made."""
    times = time_of(item), time_of(item, b"ctime") if b"ctime" in item else None
    is_same_size = b"chunks" not in item or size_of(item) == status.st_size
    return is_same_size and times == (status.st_mtime_ns, status.st_ctime_ns)


def content_key(item: Item) -> int:
    chunks = item.get(b"chunks")
    if chunks and len(chunks) == 1:
        digest = chunks[0][0]
    elif chunks:
        digest = hashlib.sha256(b"".join(chunk[0] for chunk in chunks)).digest()
    elif stat.S_ISLNK(item[b"mode"]):
        digest = hashlib.sha256(item[b"source"]).digest()
    else:
        return stat.S_IFMT(item[b"mode"])
    return int.from_bytes(digest[:8], signed=True)


def summarise(packed: bytes) -> tuple[int, int, int]:
    """Returns the item's mode, modification time and content key."""
    item = unpack(packed)
    return item[b"mode"], as_listed(time_of(item)), content_key(item)


def chunks_of(packed: bytes) -> Sequence[tuple[bytes, int, int]]:
    chunks: Sequence[tuple[bytes, int, int]] = unpack(packed).get(b"chunks", ())
    return chunks


def link_group(item: Item) -> bytes | None:
    """A key that all names of a hard-linked file share, within one backup."""
    if stat.S_ISLNK(item[b"mode"]):
        return None
    group: bytes | None = item[b"path"] if item.get(b"hardlink_master") else item.get(b"source")
    return group


def fold(name: bytes) -> bytes:
    """A name without case and accents."""
    if name.isascii():
        return name.lower()
    text = unicodedata.normalize("NFKD", name.decode("utf-8", "surrogateescape")).casefold()
    bare = "".join(char for char in text if not unicodedata.combining(char))
    return bare.translate(_STROKES).encode("utf-8", "surrogateescape")
