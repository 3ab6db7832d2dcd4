"""Borg's compressed formats, safe on any number of threads.

Borg's own compressors share one global buffer, so zstd goes through `zstandard`, and the rest
through Borg one thread at a time.
"""

import threading
from typing import Any

import zstandard
from borg.compress import Compressor
from borg.constants import MAX_DATA_SIZE

UNCOMPRESSED, _ZSTD = b"\x00\x00", b"\x03\x00"
_SAMPLES, _SAMPLE_BYTES = 8, 4096
_SAMPLED_ABOVE = 256 * 1024
_WORTHWHILE = 0.97
_SMALL_UP_TO = 512 * 1024
_TINY_BELOW = 128  # Real files of this size shrink by two bytes on average.
_borgs_buffer = threading.Lock()


def _tuned(table_bits: int, shortest_match: int) -> zstandard.ZstdCompressor:
    """Level 3 with smaller tables and longer matches: a seventh faster, and 1% to 2% larger."""
    tuned = zstandard.ZstdCompressionParameters(
        compression_level=3,
        hash_log=table_bits,
        chain_log=table_bits - 1,
        min_match=shortest_match,
        write_content_size=True,
    )
    return zstandard.ZstdCompressor(compression_params=tuned)


class Compression(threading.local):
    """`auto` is zstd 3, unless a chunk is tiny, or large and its samples do not shrink."""

    def __init__(self, setting: str):
        self._kind, _, level = setting.partition(",")
        if self._kind == "auto":
            self._zstd_for_small, self._zstd = _tuned(14, 5), _tuned(16, 6)
        else:
            self._zstd_for_small = self._zstd = zstandard.ZstdCompressor(
                level=int(level or 3), write_content_size=True
            )
        self._sampler = zstandard.ZstdCompressor(level=1)

    def compress(self, data: bytes | memoryview) -> bytes:
        size = len(data)
        if self._kind == "lz4":
            with _borgs_buffer:
                return bytes(Compressor("lz4").compress(bytes(data)))
        if self._kind == "none" or (
            self._kind == "auto"
            and (size < _TINY_BELOW or (size > _SAMPLED_ABOVE and not self._may_shrink(data)))
        ):
            return UNCOMPRESSED + data
        compressed = (self._zstd_for_small if size <= _SMALL_UP_TO else self._zstd).compress(data)
        return _ZSTD + compressed if len(compressed) < size else UNCOMPRESSED + data

    def _may_shrink(self, data: bytes | memoryview) -> bool:
        step = len(data) // _SAMPLES
        sample = b"".join(data[at * step : at * step + _SAMPLE_BYTES] for at in range(_SAMPLES))
        return len(self._sampler.compress(sample)) < len(sample) * _WORTHWHILE


class Decompression:
    """Each thread needs its own."""

    def __init__(self) -> None:
        self._zstd = zstandard.ZstdDecompressor()

    def decompress(self, payload: Any) -> bytes | memoryview:
        view = memoryview(payload)
        if view[:2] == UNCOMPRESSED:
            return view[2:]
        if view[:2] == _ZSTD:
            if zstandard.frame_content_size(view[2:]) > MAX_DATA_SIZE:
                raise ValueError("a chunk claims to be larger than Borg allows")
            return self._zstd.decompress(view[2:])
        with _borgs_buffer:
            data: bytes = Compressor("lz4").decompress(bytes(view))
            return data
