"""Labels that show their text as text, whatever markup it resembles."""

import html

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QWidget

from ui.gui.theme import Tone, icon, restyle

SMALL = 0.92
TITLE = 1.5


def plain_tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so always give it markup."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def without_mnemonics(text: str) -> str:
    """For a user's text on a button, a tab or a menu, where & would underline a letter."""
    return text.replace("&", "&&")


class Label(QLabel):
    def __init__(
        self,
        text: str = "",
        tone: Tone = Tone.TEXT,
        *,
        bold: bool = False,
        scale: float = 1.0,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setWordWrap(wrap)
        self.setProperty("tone", tone.name.lower())
        if bold or scale != 1.0:
            font = self.font()
            font.setBold(bold)
            font.setPointSizeF(self.fontInfo().pointSizeF() * scale)
            self.setFont(font)

    def set_tone(self, tone: Tone) -> None:
        restyle(self, "tone", tone.name.lower())

    def say(self, text: str, tone: Tone | None = None) -> None:
        """Show the text, or take no room when there is none."""
        self.setText(text)
        self.setVisible(bool(text))
        if tone:
            self.set_tone(tone)


class ElidedLabel(Label):
    """One line that is shortened in the middle, and never widens the window."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, area.width()
        )
        self.setToolTip("" if shown == self.text() else plain_tooltip(self.text()))
        with QPainter(self) as painter:
            painter.drawText(area, int(self.alignment()), shown)


class IconLabel(QWidget):
    def __init__(self, name: str, tone: Tone = Tone.TEXT, side: int = 18) -> None:
        super().__init__()
        self._icon = icon(name, tone)
        self.setFixedSize(side, side)

    def set_icon(self, name: str, tone: Tone = Tone.TEXT) -> None:
        self._icon = icon(name, tone)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._icon.paint(painter, self.rect())


def title(text: str = "") -> Label:
    return Label(text, bold=True, scale=TITLE, wrap=True)


def heading(text: str = "") -> Label:
    return Label(text, bold=True)


def hint(text: str = "") -> Label:
    return Label(text, Tone.MUTED, scale=SMALL, wrap=True)
