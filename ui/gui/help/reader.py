"""Shows one page of the manual, and follows its links."""

import html
import posixpath
import re
from functools import partial
from string import Template

from PySide6.QtCore import QEvent, Qt, QUrl, Signal
from PySide6.QtGui import QImage, QResizeEvent, QTextCursor, QTextDocument
from PySide6.QtWidgets import QTextBrowser

from ui.gui.bridge import Bridge
from ui.gui.help.pages import ROOT, as_html
from ui.gui.theme import Tone, colour
from ui.gui.widgets.buttons import Action
from ui.text.translate import _

_MOST_DIGITS_WIDE = 92
_MARGIN = 24
_PICTURE = re.compile(r'<p><img src="([^"]+)"')
_STYLE = Template("""
p, li { line-height: 130%; }
h1 { font-size: xx-large; } h2 { font-size: x-large; margin-top: 22px; } h3 { font-size: large; }
a { color: $accent; text-decoration: none; }
pre { background: $hover; white-space: pre-wrap; }
table { border-collapse: collapse; margin: 8px 0; }
th { color: $muted; text-align: left; }
th, td { border-bottom: 1px solid $border; padding: 6px 12px 6px 0; }
""")


class Reader(QTextBrowser):
    turned = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.setAccessibleName(_("Manual"))
        self.setOpenLinks(False)
        self.document().setDocumentMargin(_MARGIN)
        self._bridge = bridge
        self._load = bridge.latest(self)
        self._html = ""
        self._pictures: dict[str, QImage] = {}
        self._picture_width = 0
        self.page = ""
        self.trail: list[tuple[str, int]] = []
        """The pages before this one, each with how far it was scrolled."""
        self.anchorClicked.connect(self._follow)

    def open(self, place: str, word: str = "") -> None:
        """`place` is a page, perhaps with an #anchor. The first `word` in it is selected."""
        page, _mark, anchor = place.partition("#")

        def arrive() -> None:
            self.scrollToAnchor(anchor)
            self.find(word)

        if self.page and (anchor or page != self.page):
            self.trail.append((self.page, self.verticalScrollBar().value()))
        self._turn_to(page, arrive)

    def go_back(self) -> None:
        if self.trail:
            page, scrolled = self.trail.pop()
            self._turn_to(page, partial(self.verticalScrollBar().setValue, scrolled))

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(self.width() - self._widest(), 0) // 2
        self.setViewportMargins(side, 0, side, 0)
        super().resizeEvent(event)
        if self._pictures and self._room() != self._picture_width:
            self._redraw()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.StyleChange and self._html:
            self._redraw()

    def _follow(self, link: QUrl) -> None:
        if link.scheme():
            open_outside = self._bridge.service.file_manager.open
            self._bridge.call(self, partial(open_outside, link.toString().encode()))
        else:
            page = posixpath.join(posixpath.dirname(self.page), link.path())
            self.open(f"{posixpath.normpath(page) if link.path() else self.page}#{link.fragment()}")

    def _turn_to(self, page: str, arrive: Action) -> None:
        def show(found: tuple[str, dict[str, QImage]]) -> None:
            self.page, (self._html, self._pictures) = page, found
            self._draw()
            self.moveCursor(QTextCursor.MoveOperation.Start)
            arrive()
            self.turned.emit()

        self._load(partial(_read, page), show)

    def _redraw(self) -> None:
        scrolled = self.verticalScrollBar().value()
        self._draw()
        self.verticalScrollBar().setValue(scrolled)

    def _draw(self) -> None:
        document, ratio = self.document(), self.devicePixelRatioF()
        self._picture_width = self._room()
        document.clear()
        document.setDefaultStyleSheet(
            _STYLE.substitute({tone.name.lower(): colour(tone).name() for tone in Tone})
        )
        for name, picture in self._pictures.items():
            # Qt's own scaling is not smooth.
            width = round(min(picture.width(), self._picture_width) * ratio)
            fitted = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
            fitted.setDevicePixelRatio(ratio)
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), fitted)
        self.setHtml(_PICTURE.sub(r'<p style="line-height: 100%"><img src="\1"', self._html))

    def _widest(self) -> int:
        return self.fontMetrics().horizontalAdvance("0") * _MOST_DIGITS_WIDE

    def _room(self) -> int:
        bar = self.verticalScrollBar().sizeHint().width()
        return max(min(self.width(), self._widest()) - 2 * _MARGIN - 2 * bar, 1)


def _read(page: str) -> tuple[str, dict[str, QImage]]:
    text, folder = as_html(page), (ROOT / page).parent
    names = map(html.unescape, _PICTURE.findall(text))
    return text, {name: QImage(str(folder / name)) for name in names}
