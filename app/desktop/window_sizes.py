"""The sizes of the window and its panes, in a file of their own: damage to it costs no settings."""

import contextlib
import json
from pathlib import Path

from app.desktop.folders import write_state
from app.domain.errors import HaypileError

Sizes = dict[str, list[int]]

_VERSION = 1
_MOST_PIXELS = 100_000


def read_sizes(path: Path) -> Sizes:
    """Whatever is missing, damaged or of another version is left out."""
    with contextlib.suppress(OSError, ValueError):
        match json.loads(path.read_bytes()):
            case {"haypile-window": version, "sizes": dict(sizes)} if version == _VERSION:
                return {name: pixels for name, pixels in sizes.items() if _are_pixels(pixels)}
    return {}


def write_sizes(path: Path, sizes: Sizes) -> None:
    """A failure is not worth a message: the window merely opens at its former size."""
    with contextlib.suppress(HaypileError):
        write_state(path, json.dumps({"haypile-window": _VERSION, "sizes": sizes}).encode())


def _are_pixels(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, int) and 0 <= each <= _MOST_PIXELS for each in value
    )
