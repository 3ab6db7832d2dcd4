"""Keeps a page of text and cards from spreading over a wide window."""

from PySide6.QtCore import QMargins
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLayout, QWidget

_MOST_DIGITS_WIDE = 124


class ReadingWidth(QWidget):
    """Centres its layout in a column, unless that is switched off for a page that lists files."""

    def __init__(self, layout: QLayout, margins: QMargins) -> None:
        super().__init__()
        self._margins = margins
        self._is_bounded = True
        self.setLayout(layout)

    def set_bounded(self, is_bounded: bool) -> None:
        self._is_bounded = is_bounded
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        most = self.fontMetrics().horizontalAdvance("0") * _MOST_DIGITS_WIDE
        side = max(self.width() - most, 0) // 2 if self._is_bounded else 0
        self.setContentsMargins(self._margins + QMargins(side, min(side // 8, 32), side, 0))
