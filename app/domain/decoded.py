"""What the decoder makes of a picture or a document, and the limits that it works under."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum

MAX_BYTES = 500_000_000
MAX_MEGAPIXELS = 250
MAX_SECONDS = 30
MAX_MEMORY = 2 << 30
MAX_CHARACTERS = 4_000_000
"""Of a document's text. What follows is left out."""
MAX_UNPACKED = 300_000_000
"""The bytes of XML in an office document."""


class Refusal(Enum):
    UNKNOWN_FORMAT = "unknown format"
    DAMAGED = "damaged"
    PASSWORD = "password"
    TOO_MANY_PIXELS = "too many pixels"
    TOO_LARGE = "too large"
    """In bytes, once it is unpacked, or in the memory that it needs."""
    TOO_SLOW = "too slow"
    CRASHED = "crashed"
    """The decoder ended, or its answer made no sense. The file need not be the cause."""


class UndecodableError(Exception):
    def __init__(self, why: Refusal):
        super().__init__(why.value)
        self.why = why


@dataclass(frozen=True)
class Thumbnail:
    jpeg: bytes
    width: int
    height: int
    """The original's, when it stands upright."""
    taken: datetime | None
    """What the camera's clock showed, in this computer's time zone."""


@dataclass(frozen=True)
class Picture:
    """A picture or a page, at the size to show it in."""

    rgb: bytes
    """Three bytes for each pixel, with no padding."""
    size: tuple[int, int]
    is_reduced: bool
    """Whether a larger one would show more."""
    taken: datetime | None = None
    is_cut_short: bool = False
    """The file ends too early, so some of the picture may be grey."""
    pages: int = 1


@dataclass(frozen=True)
class Text:
    lines: tuple[str, ...]
    is_cut_short: bool = False
