"""Paints the tiles of a grid."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QFont, QImage, QPainter, QPen, QTransform

from ui.gui.pages.restore.rows import RowDisplay
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.labels import SMALL

_RADIUS = 6
_BADGE = 22
_TONES = (Tone.TEXT, Tone.MUTED, Tone.ACCENT, Tone.HOVER, Tone.CARD, Tone.SELECTED)
_Align = Qt.AlignmentFlag


class TilePainter:
    """Lasts for one repaint."""

    def __init__(self, painter: QPainter, picture_height: int):
        self._painter, self._picture_height = painter, picture_height
        self._colours = {tone: colour(tone) for tone in _TONES}
        self._bold, self._small = QFont(painter.font()), QFont(painter.font())
        self._bold.setBold(True)
        self._small.setPointSizeF(painter.fontInfo().pointSizeF() * SMALL)
        hints = QPainter.RenderHint
        painter.setRenderHints(hints.Antialiasing | hints.SmoothPixmapTransform)

    def title(self, area: QRect, text: str) -> None:
        self._write(area, text, self._bold, Tone.TEXT, _Align.AlignBottom)

    def tile(
        self, area: QRect, display: RowDisplay, image: QImage | None, selected: bool, current: bool
    ) -> None:
        picture = QRect(area.x(), area.y(), area.width(), self._picture_height)
        caption = area.adjusted(3, self._picture_height, -3, 0)
        if image:
            self._fill(picture, _covering(image, picture))
        else:
            self._fill(picture, QBrush(self._colours[Tone.SELECTED if selected else Tone.HOVER]))
            side = picture.height() * 2 // 5
            square = QRect(0, 0, side, side)
            square.moveCenter(picture.center())
            is_folder = display.icon == "folder" and not display.faded
            icon(display.icon, Tone.ACCENT if is_folder else Tone.FAINT).paint(
                self._painter, square
            )
        if caption.height() > 0:
            tone = Tone.MUTED if display.faded else Tone.TEXT
            self._write(caption, display.cells[0], self._small, tone, _Align.AlignCenter)
        elif not image:
            inside = picture.adjusted(4, 0, -4, -3)
            below = _Align.AlignBottom | _Align.AlignHCenter
            self._write(inside, display.cells[0], self._small, Tone.MUTED, below)
        if display.badge:
            self._badge(picture, display.badge)
        if selected or current:
            self._ring(picture, selected)

    def _fill(self, area: QRect, brush: QBrush, radius: float = _RADIUS) -> None:
        self._painter.setPen(Qt.PenStyle.NoPen)
        self._painter.setBrush(brush)
        self._painter.drawRoundedRect(area, radius, radius)

    def _badge(self, picture: QRect, icon_name: str) -> None:
        area = QRect(picture.right() - _BADGE - 3, picture.top() + 4, _BADGE, _BADGE)
        self._fill(area, QBrush(self._colours[Tone.CARD]), _BADGE / 2)
        icon(icon_name, Tone.TEXT).paint(self._painter, area.adjusted(4, 4, -4, -4))

    def _ring(self, picture: QRect, selected: bool) -> None:
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        # The inner line sets the ring off from a picture of its own colour.
        for tone, width, outset in ((Tone.CARD, 2, -1), (Tone.ACCENT, 3 if selected else 1, 1.5)):
            self._painter.setPen(QPen(self._colours[tone], width))
            area = QRectF(picture).adjusted(-outset, -outset, outset, outset)
            self._painter.drawRoundedRect(area, _RADIUS + outset, _RADIUS + outset)

    def _write(self, area: QRect, text: str, font: QFont, tone: Tone, align: _Align) -> None:
        painter = self._painter
        painter.setFont(font)
        painter.setPen(self._colours[tone])
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
        painter.drawText(area, int(align), shown)


def _covering(image: QImage, area: QRect) -> QBrush:
    """The middle of the image, scaled to leave no edge free."""
    scale = max(area.width() / image.width(), area.height() / image.height())
    middle = QRectF(area).center()
    left, top = middle.x() - image.width() * scale / 2, middle.y() - image.height() * scale / 2
    brush = QBrush(image)
    brush.setTransform(QTransform(scale, 0, 0, scale, left, top))
    return brush
