"""The look of every screen: a style sheet and icons that follow the system's palette."""

from functools import cache, lru_cache
from string import Template

from PySide6.QtCore import QEvent, QRect, QSize, Qt, QTimer
from PySide6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from resources import RESOURCES
from ui.gui.colours import Tone, colour, mix

__all__ = ["Theme", "Tone", "colour", "icon", "restyle"]

_ICONS = RESOURCES / "icons"


class Theme(QWidget):
    """Styles the application. It is a hidden widget, so that it gets palette changes."""

    def __init__(self, application: QApplication) -> None:
        super().__init__()
        self._application = application
        self._apply()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.ApplicationPaletteChange, QEvent.Type.PaletteChange):
            QTimer.singleShot(0, self, self._apply)
        return super().event(event)

    def _apply(self) -> None:
        sheet = _style_sheet()
        if sheet != self._application.styleSheet():
            self._application.setStyleSheet(sheet)


def restyle(widget: QWidget, name: str, value: str | bool) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


@cache
def icon(name: str, tone: Tone = Tone.TEXT) -> QIcon:
    """An SVG of resources/icons, coloured whenever it is painted."""
    return QIcon(_ToneIconEngine(name, tone))


class _ToneIconEngine(QIconEngine):
    def __init__(self, name: str, tone: Tone) -> None:
        super().__init__()
        self._name = name
        self._tone = tone

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        tone = Tone.FAINT if mode is QIcon.Mode.Disabled else self._tone
        return _render(self._name, colour(tone).name(), min(size.width(), size.height()))

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        size = rect.size() * painter.device().devicePixelRatioF()
        painter.drawPixmap(rect, self.pixmap(size, mode, state))

    def clone(self) -> QIconEngine:
        return _ToneIconEngine(self._name, self._tone)


@lru_cache(maxsize=256)
def _render(name: str, ink: str, side: int) -> QPixmap:
    pixmap = QPixmap(max(side, 1), max(side, 1))
    pixmap.fill(Qt.GlobalColor.transparent)
    drawing = (_ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", ink.encode())
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing).render(painter)
    return pixmap


def _style_sheet() -> str:
    colours = {tone.name.lower(): colour(tone) for tone in Tone}
    colours["accent_hover"] = colours["accent_fill"].darker(115)
    colours["bad_hover"] = colours["bad_fill"].darker(115)
    colours["accent_ring"] = mix(colours["accent_fill"], colours["text"], 0.6)
    colours["sidebar_selected"] = mix(colours["sidebar"], colours["text"], 0.1)
    for name in ("accent", "good", "warning", "bad"):
        colours[f"{name}_wash"] = mix(colours["card"], colours[name], 0.1)
        colours[f"{name}_edge"] = mix(colours["card"], colours[name], 0.35)
    template = Template((RESOURCES / "style.qss").read_text("utf-8"))
    return template.substitute({name: one.name() for name, one in colours.items()}, icons=_ICONS)
