"""Turning a file's bytes into something to look at. It runs off the GUI thread."""

from dataclasses import dataclass
from itertools import islice

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QImageReader

from app import compat
from ui.gui.pages.restore import line_diff
from ui.gui.pages.restore.line_diff import Line
from ui.text import formats
from ui.text.translate import _

MAX_PICTURE_BYTES = 25_000_000
MAX_JPEG_MEGAPIXELS = 50
"""A JPEG shrinks while it is decoded; other pictures are first decoded whole."""
MAX_MEGAPIXELS = 16
TEXT_BYTES = 16_000
MAX_LINE_LENGTH = 300
_SHOWN_SIZE = QSize(900, 900)
# Not SVG, whose drawing time has no bound. It is shown as text.
_PICTURE_FORMATS = {b"png", b"jpeg", b"gif", b"bmp", b"webp", b"tiff"}


@dataclass(frozen=True)
class NoPreview:
    reason: str


@dataclass(frozen=True)
class ChangedLines:
    lines: tuple[Line, ...]
    cut_short: bool


Content = QImage | str | ChangedLines | NoPreview


def picture(data: bytes) -> QImage | str | NoPreview:
    # Through a file, because reading a QBuffer takes the GIL under Qt's image plugin lock,
    # which deadlocks with the GUI thread loading an icon.
    with open(compat.memfd_create("preview"), "wb") as file:
        file.write(data)
        file.flush()
        reader = QImageReader(f"/proc/self/fd/{file.fileno()}")
        reader.setAutoTransform(True)
        found = bytes(reader.format().data())
        if found not in _PICTURE_FORMATS:
            return text(data)
        size = reader.size()
        limit = MAX_JPEG_MEGAPIXELS if found == b"jpeg" else MAX_MEGAPIXELS
        if size.width() * size.height() > limit * 1_000_000:
            too_large = _("No preview: the picture has over {limit} megapixels.")
            return NoPreview(too_large.format(limit=limit))
        if size.boundedTo(_SHOWN_SIZE) != size:
            shown = size.scaled(_SHOWN_SIZE, Qt.AspectRatioMode.KeepAspectRatio)
            reader.setScaledSize(shown.expandedTo(QSize(1, 1)))
        image = reader.read()
    return NoPreview(_("No preview: the picture cannot be read.")) if image.isNull() else image


def text(data: bytes) -> str | NoPreview:
    data = data[:TEXT_BYTES]
    if b"\0" in data:
        return NoPreview(_("No preview for this kind of file."))
    return "\n".join(shortened(line) for line in _lines(data)[: line_diff.MAX_SHOWN_LINES])


def differences(old: bytes, new: bytes) -> ChangedLines | NoPreview:
    if max(len(old), len(new)) > line_diff.MAX_BYTES:
        return too_large_to_compare()
    if b"\0" in old or b"\0" in new:
        return NoPreview(_("Changed lines are shown for text files only."))
    if old == new:
        return NoPreview(_("The contents are the same. Only the date or the permissions changed."))
    if max(old.count(b"\n"), new.count(b"\n")) > line_diff.MAX_LINES:
        return too_large_to_compare()
    found = line_diff.changed_lines(_lines(old), _lines(new))
    lines = tuple(islice(found, line_diff.MAX_SHOWN_LINES))
    if not lines:
        return NoPreview(_("Only the line endings, or bytes that are not text, changed."))
    return ChangedLines(lines, cut_short=next(found, None) is not None)


def too_large_to_compare() -> NoPreview:
    return NoPreview(
        _("Changed lines are shown for text files of up to {size} and {lines} lines.").format(
            size=formats.size(line_diff.MAX_BYTES), lines=formats.count(line_diff.MAX_LINES)
        )
    )


def shortened(line: str) -> str:
    return line if len(line) <= MAX_LINE_LENGTH else line[:MAX_LINE_LENGTH] + "…"


def _lines(data: bytes) -> list[str]:
    return [line.decode(errors="replace") for line in data.splitlines()]
