"""A picture, as large as its room and as sharp as the screen. Zoomed in, it can be moved."""

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from app.domain.decoded import Picture
from ui.gui.theme import Tone, colour

_RADIUS = 6


class PictureView(QWidget):
    moved = Signal(QPointF)
    """With the new `position`."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.image = QImage()
        self.position = QPointF()
        """The share of what does not fit that lies to the left, and above."""
        self._zoom = 1.0
        self._fills = False
        self._held_at = QPointF()

    def show_picture(self, picture: Picture | None) -> None:
        if picture is None:
            self.show_image(QImage())
            return
        width, height = picture.size
        pixels = QImage(picture.rgb, width, height, 3 * width, QImage.Format.Format_RGB888)
        self.show_image(pixels.convertToFormat(QImage.Format.Format_RGB32), picture.is_reduced)

    def show_image(self, image: QImage, fills: bool = True) -> None:
        """Unless it `fills` its room, only zooming enlarges it."""
        self.image, self._fills = image, fills
        self.update()

    def set_zoom(self, zoom: float) -> None:
        self._zoom = zoom
        self.setCursor(Qt.CursorShape.OpenHandCursor if zoom > 1 else Qt.CursorShape.ArrowCursor)
        self.update()

    def set_position(self, position: QPointF) -> None:
        self.position = position
        self.update()

    def pan(self, right: float, down: float) -> None:
        hidden = QSizeF(self._size() - self._room()) / self.devicePixelRatioF()
        x = self.position.x() + right / max(hidden.width(), 1)
        y = self.position.y() + down / max(hidden.height(), 1)
        self.moved.emit(QPointF(min(max(x, 0), 1), min(max(y, 0), 1)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held_at = event.position()
        event.ignore()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        event.setAccepted(self._zoom > 1)
        if self._zoom > 1:
            back, self._held_at = self._held_at - event.position(), event.position()
            self.pan(back.x(), back.y())

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.setAccepted(self._zoom > 1)
        if self._zoom > 1:
            self.pan(-event.angleDelta().x(), -event.angleDelta().y())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            return
        ratio, area = self.devicePixelRatioF(), QRectF(self._area())
        area = QRectF(area.topLeft() / ratio, area.size() / ratio)
        visible, outline = area.intersected(QRectF(self.rect())), QPainterPath()
        outline.addRoundedRect(visible, _RADIUS, _RADIUS)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.save()
            painter.setClipPath(outline)
            painter.drawImage(area, self.image)
            painter.restore()
            # A white page would have no edge on a white card.
            painter.setPen(colour(Tone.BORDER))
            painter.drawRoundedRect(visible.adjusted(0.5, 0.5, -0.5, -0.5), _RADIUS, _RADIUS)

    def _room(self) -> QSize:
        """This and the next two are in the screen's own pixels."""
        return self.size() * self.devicePixelRatioF()

    def _size(self) -> QSize:
        size, room = self.image.size(), self._room() * self._zoom
        if abs(min(room.width() - size.width(), room.height() - size.height())) <= 3:
            return size  # It was made for this room, and scaling it again would blur it.
        fitted = size.scaled(room, Qt.AspectRatioMode.KeepAspectRatio)
        natural = size * self.devicePixelRatioF() * self._zoom
        return fitted if self._fills else fitted.boundedTo(natural)

    def _area(self) -> QRect:
        size = self._size()
        spare = self._room() - size
        left = spare.width() * (0.5 if spare.width() > 0 else self.position.x())
        top = spare.height() * (0.5 if spare.height() > 0 else self.position.y())
        return QRect(QPoint(round(left), round(top)), size)
