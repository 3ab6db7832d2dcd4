"""What a backup would have taken, which tells a file that was added since from one it left out."""

import json
import zlib
from collections.abc import Collection

from app.domain import codec
from app.domain.plan import Selection
from app.domain.values import frozen

MAX_LEFT_OUT = 1000


def checksum_of(path: bytes) -> int:
    """Stands for a path without naming it. A collision only makes a restore leave a file alone."""
    return zlib.crc32(path)


@frozen
class Omissions:
    """What a backup's settings do not tell. It is stored in the archive's comment."""

    checksums: tuple[int, ...]
    """Of paths that were left out for what they were then: marked, too large, mounted, or ours."""
    cache_home: bytes
    data_home: bytes

    @classmethod
    def of(
        cls, paths: Collection[bytes], cache_home: bytes, data_home: bytes
    ) -> "Omissions | None":
        if len(paths) > MAX_LEFT_OUT:
            return None
        return cls(tuple(sorted(map(checksum_of, paths))), cache_home, data_home)


@frozen
class Coverage:
    selection: Selection
    home: bytes
    left_out: Omissions

    def pack(self) -> bytes:
        return zlib.compress(json.dumps(codec.encode(self)).encode())

    @classmethod
    def unpack(cls, packed: bytes) -> "Coverage | None":
        return codec.decode(json.loads(zlib.decompress(packed)), cls) if packed else None
