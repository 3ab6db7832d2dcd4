"""Searches files' bytes for what should be gone."""

import contextlib
import re
import zlib


def holding(needles, *folders):
    """The files that contain one of the needles, or have one in their names."""
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in files if any(n in _legible(path) for n in needles))


def _legible(path):
    """With the history's notes, which are compressed."""
    parts = [bytes(path), data := path.read_bytes()]
    for header in re.finditer(b"\x78\x01", data) if ".db" in path.name else ():
        with contextlib.suppress(zlib.error):
            parts.append(zlib.decompressobj().decompress(memoryview(data)[header.start() :]))
    return b"".join(parts)
