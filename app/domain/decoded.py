"""What the decoder makes of a picture or a document, and the limits that it works under."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from app.domain.values import frozen

MAX_BYTES = 500_000_000
MAX_MEGAPIXELS = 250
MAX_SECONDS = 30
MAX_MEMORY = 2 << 30
MAX_COMPARED = 10_000_000
"""The bytes of a text file, or the characters of a document."""
MAX_ROWS = 2_000
"""Of a comparison. What follows is left out."""
MAX_LINE = 5_000
"""Longer lines are broken or shortened, because laying them out takes too long."""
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


@frozen
class Thumbnail:
    jpeg: bytes
    width: int
    height: int
    """The original's, when it stands upright."""
    taken: datetime | None
    """What the camera's clock showed, in this computer's time zone."""


@frozen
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


@frozen
class Text:
    text: str
    is_cut_short: bool = False
    is_garbled: bool = False
    """It is not Unicode throughout, so some characters show as �."""


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    """From 1. It is 0 in an office document, which has no fixed lines."""
    parts: tuple[str, ...]
    """In turn, words that the other side has too, and words that it lacks."""

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True, slots=True)
class Row:
    """Two lines that belong beside each other, or a gap."""

    old: Line | None
    new: Line | None
    is_changed: bool = False
    skipped: int = 0
    """In a gap, the number of unchanged lines that it stands for."""


@frozen
class Differences:
    rows: tuple[Row, ...]
    is_cut_short: bool = False
