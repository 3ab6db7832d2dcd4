"""Seeded ways to damage a repository. Each takes its folder and a `random.Random`."""

import os
import struct
import time
import zlib
from pathlib import Path

from borg.hashindex import NSIndex

from tests.support import stock

MANIFEST = bytes(32)
_HEADER = struct.Struct("<IIB")


def segment_file(folder, number):
    return next(Path(folder).glob(f"data/*/{number}"))


def segment_files(folder):
    return sorted(Path(folder).glob("data/*/*"), key=lambda path: int(path.name))


def index_file(folder):
    return next(Path(folder).glob("index.*"))


def places(folder):
    """The segment and offset of each live chunk, in the order of the log."""
    found = NSIndex.read(str(index_file(folder))).iteritems()
    return dict(sorted(found, key=lambda pair: pair[1]))


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def spoil_chunk(folder, chunk_id, keep_checksum=False):
    """`keep_checksum` mimics a fault in memory, which only authenticating the chunk reveals."""
    segment, offset = places(folder)[chunk_id]
    path = segment_file(folder, segment)
    data = bytearray(path.read_bytes())
    end = offset + _HEADER.unpack_from(data, offset)[1]
    data[end - 1] ^= 0x10
    if keep_checksum:
        struct.pack_into("<I", data, offset, zlib.crc32(data[offset + 4 : end]))
    path.write_bytes(data)


def _any_chunk(folder, random):
    return random.choice([each for each in places(folder) if each != MANIFEST])


def _largest_segment(folder):
    return max(segment_files(folder), key=lambda path: path.stat().st_size)


def flip_a_bit(folder, random):
    path = random.choice(segment_files(folder))
    flip(path, random.randrange(path.stat().st_size))


def overwrite_a_stretch(folder, random):
    path = _largest_segment(folder)
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(random.randrange(size - size // 100))
        file.write(random.randbytes(size // 100))


def spoil_a_header(folder, random):
    segment, offset = places(folder)[_any_chunk(folder, random)]
    flip(segment_file(folder, segment), offset + random.randrange(_HEADER.size + 32))


def forge_a_checksum(folder, random):
    spoil_chunk(folder, _any_chunk(folder, random), keep_checksum=True)


def spoil_the_magic(folder, random):
    flip(_largest_segment(folder), random.randrange(8))


def truncate_a_segment(folder, random):
    path = _largest_segment(folder)
    path.write_bytes(path.read_bytes()[: random.randrange(path.stat().st_size)])


def append_to_a_segment(folder, random):
    with _largest_segment(folder).open("ab") as file:
        file.write(random.randbytes(random.randrange(1, 100)))


def delete_a_segment(folder, random):
    segment_file(folder, places(folder)[_any_chunk(folder, random)][0]).unlink()


def delete_the_last_commit(folder, random):
    segment_files(folder)[-1].unlink()


def spoil_the_manifest(folder, random):
    spoil_chunk(folder, MANIFEST, keep_checksum=random.random() < 0.5)


def spoil_the_index(folder, random):
    path = index_file(folder)
    flip(path, random.randrange(path.stat().st_size))


def delete_the_index(folder, random):
    index_file(folder).unlink()


def drop_from_the_index(folder, random):
    """A well-formed index that is wrong."""
    path = index_file(folder)
    index = NSIndex.read(str(path))
    del index[_any_chunk(folder, random)]
    index.write(str(path))
    path.with_name(f"integrity{path.suffix}").unlink()


HARMS = {
    harm.__name__: harm
    for harm in (
        flip_a_bit,
        overwrite_a_stretch,
        spoil_a_header,
        forge_a_checksum,
        spoil_the_magic,
        truncate_a_segment,
        append_to_a_segment,
        delete_a_segment,
        delete_the_last_commit,
        spoil_the_manifest,
        spoil_the_index,
        delete_the_index,
        drop_from_the_index,
    )
}


def leave_lock(folder, hours_ago):
    """As a computer does that dies during a backup."""
    stock.borg(
        folder,
        "with-lock",
        "::",
        "cp",
        "-a",
        *(folder / "lock.exclusive", folder / "lock.roster"),
        folder.parent,
        BORG_HOST_ID="laptop@1",
    )
    for name in ("lock.exclusive", "lock.roster"):
        (folder.parent / name).rename(folder / name)
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - hours_ago * 3600,) * 2)
