"""Opens a current file, which may have been replaced since it was looked at."""

import os
from typing import BinaryIO

OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
"""Neither follows a link nor waits on a pipe."""


def open_current(path: bytes) -> BinaryIO:
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | OPEN_FLAGS))
