"""What to show of a file, and how much of it must be read for that."""

import stat
from enum import Enum, auto

from app.domain import decoded
from app.domain.backup import Entry
from app.domain.file_kinds import FileKind, kind_of, suffix_of
from app.domain.values import frozen

Read = tuple[Entry, int]
"""A file, and how many of its bytes."""

MAX_CHARACTERS = 2_000_000
_BYTES_PER_CHARACTER = 4


class Format(Enum):
    PICTURE = auto()
    PDF = auto()
    OFFICE = auto()
    TEXT = auto()
    NONE = auto()


_SUFFIXES = {
    Format.PICTURE: b"jpg jpeg jpe jfif png gif webp avif heic heif hif tif tiff bmp",
    Format.PDF: b"pdf",
    Format.OFFICE: b"odt ott ods ots odp otp odg docx docm dotx xlsx xlsm pptx ppsx",
    Format.TEXT: b"svg xpm xbm",
}
_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_MAY_BE_TEXT = (FileKind.DOCUMENT, FileKind.CODE, FileKind.OTHER)
_PROSE = (b"txt", b"md", b"markdown")


@frozen
class Request:
    entry: Entry
    is_comparison: bool = False
    newer: Entry | None = None
    """In a comparison, None is the current file."""
    page: int = 0
    box: tuple[int, int] = (0, 0)
    """The room for each picture, in the screen's own pixels."""
    characters: int = MAX_CHARACTERS

    @property
    def format(self) -> Format:
        entry = self.entry
        if not all(stat.S_ISREG(one.mode) for one in self.stored):
            return Format.NONE
        usual = Format.TEXT if kind_of(entry.path) in _MAY_BE_TEXT else Format.NONE
        return _BY_SUFFIX.get(suffix_of(entry.path), usual)

    @property
    def is_office(self) -> bool:
        return self.format is Format.OFFICE

    @property
    def is_prose(self) -> bool:
        return self.is_office or suffix_of(self.entry.path) in _PROSE

    @property
    def stored(self) -> tuple[Entry, ...]:
        return (self.entry, self.newer) if self.newer else (self.entry,)

    @property
    def max_bytes(self) -> int:
        if self.format is not Format.TEXT:
            return decoded.MAX_BYTES
        beginning = _BYTES_PER_CHARACTER * (self.characters + 2)
        return decoded.MAX_COMPARED if self.is_comparison else beginning

    @property
    def reads(self) -> list[Read]:
        return [(one, min(one.size, self.max_bytes)) for one in self.stored]

    def exceeds(self, size: int) -> bool:
        """Whether a file of that size is too large. Of a text, the beginning will do."""
        is_read_whole = self.is_comparison or self.format is not Format.TEXT
        return is_read_whole and size > self.max_bytes
