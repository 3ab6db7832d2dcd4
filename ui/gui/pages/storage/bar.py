"""A bar of what fills a destination, with its legend."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.domain.storage import Parts
from ui.gui.colours import mix
from ui.gui.theme import Tone, colour
from ui.text import formats
from ui.text.storage import named_parts
from ui.text.translate import _

_THICKNESS, _DOT, _GAP, _BETWEEN = 12, 9, 6, 18


def _colours() -> list[QColor]:
    """In the order of `named_parts`."""
    accent, card = colour(Tone.ACCENT_FILL), colour(Tone.CARD)
    older, others = mix(card, accent, 0.45), mix(card, colour(Tone.GOOD), 0.6)
    return [accent, older, others, colour(Tone.FAINT), colour(Tone.BORDER)]


class PartsBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[tuple[int, str, int]] = []
        self.setAccessibleName(_("What fills the destination"))
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_parts(self, parts: Parts | None) -> None:
        """Without any, it keeps its room, so that the page does not jump when they come."""
        self._parts = [
            (number, f"{name} {formats.size(size)}", size)
            for number, (name, size) in enumerate(named_parts(parts) if parts else ())
            if size is not None
        ]
        self.setAccessibleDescription(", ".join(text for _number, text, _size in self._parts))
        self.updateGeometry()
        self.update()

    def heightForWidth(self, width: int) -> int:
        top = max((place.y() for place in self._legend(width)), default=_THICKNESS + 8)
        return round(top) + self.fontMetrics().height()

    def sizeHint(self) -> QSize:
        return QSize(200, _THICKNESS + 8 + self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, metrics = _colours(), self.fontMetrics()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_bar(painter, colours)
            for (number, text, _size), at in zip(
                self._parts, self._legend(self.width()), strict=True
            ):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colours[number])
                painter.drawEllipse(
                    at + QPointF(_DOT / 2, metrics.height() / 2), _DOT / 2, _DOT / 2
                )
                painter.setPen(colour(Tone.MUTED))
                painter.drawText(at + QPointF(_DOT + _GAP, metrics.ascent()), text)

    def _paint_bar(self, painter: QPainter, colours: list[QColor]) -> None:
        whole = QPainterPath()
        whole.addRoundedRect(QRectF(0, 0, self.width(), _THICKNESS), _THICKNESS / 2, _THICKNESS / 2)
        painter.fillPath(whole, colours[-1])
        total, left = sum(size for _number, _text, size in self._parts) or 1, 0
        for number, _text, size in self._parts:
            width = max(round(self.width() * size / total), 3 if size else 0)
            painter.setClipRect(left, 0, width, _THICKNESS)
            painter.fillPath(whole, colours[number])
            left += width
        painter.setClipping(False)

    def _legend(self, width: int) -> list[QPointF]:
        metrics, places = self.fontMetrics(), []
        left, top = 0, _THICKNESS + 8
        for _number, text, _size in self._parts:
            needed = _DOT + _GAP + metrics.horizontalAdvance(text)
            if left and left + needed > width:
                left, top = 0, top + metrics.height() + 2
            places.append(QPointF(left, top))
            left += needed + _BETWEEN
        return places
