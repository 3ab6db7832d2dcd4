"""The pages of a PDF, through PDFium. Its scripts never run."""

from contextlib import closing

import pypdfium2

from app.decoder.messages import Fields
from app.domain.decoded import Refusal, UndecodableError

_LOCKED = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)


def page(data: bytes, number: int, width: int, height: int) -> tuple[Fields, bytes]:
    with closing(_open(data)) as document:
        document.init_forms()  # Or what was typed into a form would be missing.
        pages = len(document)
        shown = document[min(number, pages - 1)]
        across, down = shown.get_size()
        # The size is rounded up, and must stay inside the box.
        scale = min((width - 0.01) / across, (height - 0.01) / down)
        image = shown.render(scale).to_pil().convert("RGB")
        return {"size": image.size, "reduced": True, "pages": pages}, image.tobytes()


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        why = Refusal.PASSWORD if error.err_code in _LOCKED else Refusal.DAMAGED
        raise UndecodableError(why) from None
