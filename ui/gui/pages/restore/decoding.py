"""Turning files into something to look at. The decoder's process reads their bytes, never Qt."""

import os
import stat
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from app.domain import decoded
from app.domain.backup import Entry
from app.domain.decoded import Differences, Picture, Refusal, Text, UndecodableError
from app.domain.events import Job
from app.domain.file_kinds import FileKind, kind_of, suffix_of
from ui.gui.pages.restore.contents import Read
from ui.text import formats
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Decoder, Service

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


@dataclass(frozen=True)
class NoPreview:
    reason: str


@dataclass(frozen=True)
class Pictures:
    """One, or two to compare. None is a page that only the other document has."""

    sides: tuple[Picture | None, ...]
    pages: int = 1


Content = Pictures | Text | Differences | NoPreview


@dataclass(frozen=True)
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
    def is_prose(self) -> bool:
        return self.format is Format.OFFICE or suffix_of(self.entry.path) in _PROSE

    @property
    def stored(self) -> tuple[Entry, ...]:
        return (self.entry, self.newer) if self.newer else (self.entry,)

    @property
    def max_bytes(self) -> int:
        if self.format is not Format.TEXT:
            return decoded.MAX_BYTES
        return decoded.MAX_COMPARED if self.is_comparison else self._beginning

    @property
    def reads(self) -> list[Read]:
        return [(one, min(one.size, self.max_bytes)) for one in self.stored]

    @property
    def _beginning(self) -> int:
        return _BYTES_PER_CHARACTER * (self.characters + 2)

    def obstacle(self) -> NoPreview | None:
        """What can be said without reading anything."""
        if self.format is Format.NONE:
            return NoPreview(explain(Refusal.UNKNOWN_FORMAT))
        if not (self.is_comparison or self.entry.size):
            return NoPreview(_("This file is empty."))
        is_read_whole = self.is_comparison or self.format is not Format.TEXT
        if is_read_whole and any(one.size > self.max_bytes for one in self.stored):
            return self.too_large()
        return None

    def too_large(self) -> NoPreview:
        text = (
            _("Changes are shown for files of up to {size}.")
            if self.is_comparison
            else _("No preview: the file is larger than {size}.")
        )
        return NoPreview(text.format(size=formats.size(self.max_bytes)))


class Decoding:
    """One request on its way. `run` blocks, and `abort` ends it from another thread."""

    def __init__(self, service: "Service", request: Request, jobs: Sequence[Job[bytes]]):
        self._service, self._request, self._jobs = service, request, jobs
        self._lock = threading.Lock()
        self._decoder: Decoder | None = None
        self._is_aborted = False

    def run(self) -> Content:
        request, jobs, self._jobs = self._request, self._jobs, ()
        with self._service.decoders.borrow() as decoder:
            decoder.start()
        files = [job.wait() for job in jobs]
        if request.is_comparison and not request.newer:
            if not os.path.isfile(request.entry.path):
                return NoPreview(_("There is no current file to compare with."))
            files.append(self._service.browse.read_disk(request.entry.path, request.max_bytes + 1))
            if len(files[1]) > request.max_bytes:
                return request.too_large()
        if request.is_comparison and files[0] == files[1]:
            return NoPreview(_("The contents are the same."))
        with self._service.decoders.borrow() as decoder:
            try:
                self._decoder = decoder
                return NoPreview("") if self._is_aborted else _decode(decoder, request, files)
            except UndecodableError as error:
                return NoPreview(explain(error.why))
            finally:
                with self._lock:  # Once it is given back, the decoder works for others.
                    self._decoder = None

    def abort(self) -> None:
        with self._lock:
            self._is_aborted = True
            if self._decoder:
                self._decoder.abort()


def _decode(decoder: "Decoder", request: Request, files: list[bytes]) -> Content:
    if request.format is Format.PICTURE:
        return Pictures(tuple(decoder.picture(data, request.box) for data in files))
    if request.format is Format.PDF:
        pages = [decoder.page(data, request.page, request.box) for data in files]
        most = max(one.pages for one in pages)
        number = min(request.page, most - 1)
        return Pictures(tuple(one if number < one.pages else None for one in pages), most)
    if not request.is_comparison:
        text = decoder.text(files[0], request.characters)
        return text if text.text.strip() else NoPreview(_("This file holds no text."))
    differences = decoder.differences(*files)
    if differences.rows:
        return differences
    if request.format is Format.OFFICE:
        return NoPreview(_("The text is the same. Something else changed, such as its formatting."))
    return NoPreview(_("Only the line endings, or bytes that are not text, changed."))


def explain(why: Refusal) -> str:
    match why:
        case Refusal.UNKNOWN_FORMAT:
            return _("No preview for this kind of file.")
        case Refusal.DAMAGED | Refusal.CRASHED:
            return _("No preview: the file cannot be read, and may be damaged.")
        case Refusal.PASSWORD:
            return _("No preview: the document has a password of its own.")
        case Refusal.TOO_MANY_PIXELS:
            text = _("No preview: the picture has over {limit} megapixels.")
            return text.format(limit=decoded.MAX_MEGAPIXELS)
        case Refusal.TOO_LARGE:
            return _("No preview: the file is too large once it is unpacked.")
        case Refusal.TOO_SLOW:
            text = _("No preview: showing it would take over {duration}.")
            return text.format(duration=formats.duration(decoded.MAX_SECONDS))
