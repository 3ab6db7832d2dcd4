"""Draws the recovery sheet on one page, of a PDF or a printer."""

import html

from PySide6.QtCore import QBuffer, QLocale, QMarginsF
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColorConstants,
    QFont,
    QPagedPaintDevice,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from ui.text.sheet import Paragraph, Style

_WIDTH = 1750
"""The layout's width in pixels. It is large, because small fonts get uneven spaces."""
_MARGIN_IN_MM = 18
_MARKUP = {
    Style.TITLE: "<p style='font-size:72px; font-weight:bold; margin:0 0 12px 0'>{}</p>",
    Style.HEADING: "<p style='font-size:44px; font-weight:bold; margin:40px 0 4px 0'>{}</p>",
    Style.TEXT: "<p style='margin:6px 0'>{}</p>",
    Style.CODE: "<pre style='font-family:monospace; font-size:36px; margin:14px 0'>{}</pre>",
}


def as_pdf(blocks: list[Paragraph]) -> bytes:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(blocks[0].text)
    is_letter = QLocale.system().measurementSystem() is QLocale.MeasurementSystem.ImperialUSSystem
    writer.setPageSize(QPageSize.PageSizeId.Letter if is_letter else QPageSize.PageSizeId.A4)
    draw(blocks, writer)
    return bytes(buffer.data().data())


def draw(blocks: list[Paragraph], page: QPagedPaintDevice) -> bool:
    """Scales the sheet to fit one page. Returns False if the printer refuses it."""
    document = QTextDocument()
    font = QFont()
    font.setPixelSize(38)
    font.setFeature(QFont.Tag("liga"), 0)  # Copied from the PDF, “ff” must be two digits.
    document.setDefaultFont(font)
    document.setHtml("".join(_MARKUP[style].format(html.escape(text)) for style, text in blocks))
    document.setTextWidth(_WIDTH)
    page.setPageMargins(QMarginsF(*[_MARGIN_IN_MM] * 4), QPageLayout.Unit.Millimeter)
    painter = QPainter()
    if not painter.begin(page):
        return False
    size = document.size()
    scale = min(page.width() / size.width(), page.height() / size.height())
    painter.scale(scale, scale)
    # A dark theme's text would be white on white.
    palette = QPalette()
    palette.setColor(QPalette.ColorRole.Text, QColorConstants.Black)
    context = QAbstractTextDocumentLayout.PaintContext()
    context.palette = palette
    document.documentLayout().draw(painter, context)
    return painter.end()
