"""Tells the formats apart by their parts, and knows where each keeps its text."""

from collections.abc import Iterator

from app.decoder.office.excel import WORKBOOK, Workbook
from app.decoder.office.package import Package
from app.decoder.office.paragraphs import paragraphs
from app.domain.decoded import Refusal, UndecodableError

_OLE, _ENCRYPTED = b"\xd0\xcf\x11\xe0", "EncryptedPackage".encode("utf-16-le")
_MANIFEST, _CONTENT = "META-INF/manifest.xml", "content.xml"
_WORD = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml")
_PRESENTATION = "ppt/presentation.xml"
_UNSEEN_IN_OPEN_DOCUMENT = (
    "tracked-changes",
    "annotation",
    "note-citation",
    "desc",
    "binary-data",
)
_UNSEEN_IN_MICROSOFT = ("pPr", "Fallback", "del", "moveFrom")


def lines(data: bytes) -> Iterator[str]:
    if data.startswith(_OLE):  # Microsoft's older container, which also holds what it encrypts.
        raise UndecodableError(Refusal.PASSWORD if _ENCRYPTED in data else Refusal.UNKNOWN_FORMAT)
    package = Package(data)
    if _MANIFEST in package.names and any(package.elements(_MANIFEST, "encryption-data")):
        raise UndecodableError(Refusal.PASSWORD)
    if _CONTENT in package.names:
        yield from paragraphs(package.events(_CONTENT, _UNSEEN_IN_OPEN_DOCUMENT))
    elif WORKBOOK in package.names:
        yield from Workbook(package).lines()
    else:
        for part in _microsoft_parts(package):
            yield from paragraphs(package.events(part, _UNSEEN_IN_MICROSOFT), text_in="t")


def _microsoft_parts(package: Package) -> list[str]:
    if _WORD[0] in package.names:
        return [part for part in _WORD if part in package.names]
    if _PRESENTATION in package.names:
        return [part for _slide, part in package.linked(_PRESENTATION, "sldId")]
    raise UndecodableError(Refusal.UNKNOWN_FORMAT)
