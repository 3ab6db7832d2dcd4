"""A file that keeps a backup busy for a minute or more, on 32 MB of disk."""

import os

from app.engine.backup.contents import HOLE


def make_endless(path, start=0):
    with open(path, "r+b" if start else "wb", buffering=0) as file:
        for offset in range(start, 64 << 30, HOLE):  # Whole holes would be skipped.
            os.pwrite(file.fileno(), b"\0", offset)
