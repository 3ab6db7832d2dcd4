"""Why a file, or what changed in it, is not shown."""

from app.domain import decoded
from app.domain.decoded import Differences, Picture, Refusal, Text
from app.domain.viewing import Format, Request
from ui.text import formats
from ui.text.translate import _, ngettext


def obstacle(request: Request) -> str:
    """What can be said without reading anything."""
    if request.format is Format.NONE:
        return refusal(Refusal.UNKNOWN_FORMAT)
    if not (request.is_comparison or request.entry.size):
        return _("This file is empty.")
    return too_large(request) if any(request.exceeds(one.size) for one in request.stored) else ""


def too_large(request: Request) -> str:
    text = (
        _("Changes are shown for files of up to {size}.")
        if request.is_comparison
        else _("No preview: the file is larger than {size}.")
    )
    return text.format(size=formats.size(request.max_bytes))


def no_differences(request: Request, old: bytes, new: bytes) -> str:
    if old == new:
        return _("The contents are the same.")
    if request.is_office:
        return _("The text is the same. Something else changed, such as its formatting.")
    return _("Only the line endings, the encoding, or bytes that are not text changed.")


def unchanged_lines(count: int) -> str:
    return ngettext("{count} unchanged line", "{count} unchanged lines", count)


def remark(shown: Text | Differences | Picture) -> str:
    """What is missing from it, if anything."""
    if not shown.is_cut_short:
        is_garbled = isinstance(shown, Text) and shown.is_garbled
        return _("Some characters are not in Unicode, and show as �.") if is_garbled else ""
    if isinstance(shown, Picture):
        return _("The file ends too early, so part of the picture may be missing.")
    if isinstance(shown, Differences):
        return _("Only the first changes are shown.")
    return _("Only the beginning is shown.")


def refusal(why: Refusal) -> str:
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
