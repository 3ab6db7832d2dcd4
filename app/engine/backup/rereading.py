"""Which unchanged files a scheduled backup reads anyway.

A failing disk changes files and leaves every timestamp alone. So each run rereads one share of the
files, and an hourly plan reads everything in about three weeks. Small neighbours are in the same
share, which leaves most folders untouched.
"""

import zlib
from array import array
from collections.abc import Iterable

from app.engine.source.walk import Batch
from app.jobs.tasks import BackUp

SHARES = 500
_BY_ITSELF_ABOVE = 512 << 10


def share_of(task: BackUp) -> int | None:
    return task.rotation % SHARES if task.options.scheduled else None


def shares_in(folder: bytes, batch: Batch) -> list[int]:
    """The share of each file."""
    seed = zlib.crc32(folder)
    common = zlib.crc32(batch.last, seed) % SHARES
    return [
        zlib.crc32(name, seed) % SHARES if status.st_size > _BY_ITSELF_ABOVE else common
        for name, status in zip(batch.names, batch.statuses, strict=True)
    ]


def pack(shares: Iterable[int]) -> bytes:
    return array("H", shares).tobytes()


def includes(packed: bytes, share: int) -> bool:
    return share in array("H", packed)
