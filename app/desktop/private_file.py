"""Writes a secret to a file atomically, readable only by the user."""

import contextlib
import os
import tempfile
from pathlib import Path


def write_privately(path: bytes, data: bytes) -> None:
    folder = os.path.dirname(path)
    descriptor, draft = tempfile.mkstemp(dir=folder, prefix=b".haypile-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.rename(draft, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
    sync_folder(folder)


def sync_folder(folder: bytes | Path) -> None:
    """A rename survives a power cut only once its folder is synced, which some shares refuse."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    with contextlib.suppress(OSError):
        os.fsync(descriptor)
    os.close(descriptor)
