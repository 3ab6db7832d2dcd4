"""What this computer keeps of a cloud repository, to save requests. All of it can be rebuilt."""

import contextlib
import json
import os
import shutil
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from app.domain import codec

VERSION = 1
MAX_CACHED_BYTES = 120 << 20
_TRIM_AFTER = 8 << 20
_CHECKSUM_BYTES = 4
_BLOCK_BYTES = 4096


@dataclass
class Known:
    """Describes the index and the hints beside it."""

    commit: int = -1
    sizes: dict[int, int] = field(default_factory=dict)
    """Of each segment, when it was written or first seen."""
    without_deletions: set[int] = field(default_factory=set)
    """Segments that can be removed unread and in any order, once nothing in them is in use."""
    index: int | None = None
    """The remote index that is known to be sound."""
    highest: int = -1
    """The highest number that a segment may have had."""
    counter: int | None = None
    """The reservation that this computer sent last, unless another has written since."""


class LocalCopy:
    """A failure to write here is ignored, and a file that fails its checksum counts as absent."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._chunks = folder / "chunks"
        self._added = 0

    def known(self) -> Known:
        with contextlib.suppress(*codec.DECODING_ERRORS):
            data = json.loads(_read(self.folder / "known") or b"")
            if data["version"] == VERSION:
                return codec.decode(data, Known)
        return Known()

    def keep_known(self, known: Known) -> None:
        data = {"version": VERSION, **codec.encode(known)}
        _write(self.folder / "known", json.dumps(data, default=sorted).encode())

    def config(self, stamp: str) -> bytes | None:
        return _read(self.folder / "config", stamp.encode())

    def keep_config(self, stamp: str, text: bytes) -> None:
        _write(self.folder / "config", text, stamp.encode())

    def chunk(self, name: str) -> bytes | None:
        """Only chunks that list files or backups are kept, as they are stored."""
        if (stored := _read(path := self._chunks / name, name.encode())) is not None:
            with contextlib.suppress(OSError):
                os.utime(path)
        return stored

    def has_chunk(self, name: str) -> bool:
        return os.path.exists(self._chunks / name)

    def keep_chunk(self, name: str, stored: bytes) -> None:
        _write(self._chunks / name, stored, name.encode())
        self._added += len(stored) + _BLOCK_BYTES
        if self._added > _TRIM_AFTER:
            self.trim()

    def forget_chunk(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(f"{self._chunks}/{name}")

    def forget_chunks(self) -> None:
        shutil.rmtree(self._chunks, ignore_errors=True)

    def trim(self) -> None:
        """Looks at the chunks only if they may take too much, since there are thousands."""
        if self._added:
            most = int(_read(self.folder / "size") or MAX_CACHED_BYTES) + self._added
            most = self._remove_oldest() if most > MAX_CACHED_BYTES else most
            _write(self.folder / "size", b"%d" % most)
            self._added = 0

    def _remove_oldest(self) -> int:
        """Leaves some room, and returns the bytes that remain."""
        total = kept = 0
        with contextlib.suppress(OSError):
            for entry in sorted(os.scandir(self._chunks), key=lambda each: -each.stat().st_mtime):
                total += entry.stat().st_blocks * 512
                if total > MAX_CACHED_BYTES - _TRIM_AFTER:
                    os.unlink(entry)
                else:
                    kept = total
            return kept
        return MAX_CACHED_BYTES


def _checksum(data: bytes, stamp: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(stamp)).to_bytes(_CHECKSUM_BYTES)


def _read(path: Path, stamp: bytes = b"") -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    data = stored[_CHECKSUM_BYTES:]
    return data if data and stored[:_CHECKSUM_BYTES] == _checksum(data, stamp) else None


def _write(path: Path, data: bytes, stamp: bytes = b"") -> None:
    """If it fails, no older content stays."""
    with contextlib.suppress(OSError):
        path.unlink(missing_ok=True)
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.write_bytes(_checksum(data, stamp) + data)
