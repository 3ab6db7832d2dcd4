"""A long text, wrapped, which arrives a piece at a time so that the window never freezes."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit

_PIECE = 8_000


class TextView(QPlainTextEdit):
    def __init__(self, name: str):
        super().__init__(readOnly=True, tabChangesFocus=True, undoRedoEnabled=False)
        self.setAccessibleName(name)
        self._text, self._shown = "", 0
        self._adding = QTimer(self, singleShot=True)
        self._adding.timeout.connect(self._add_piece)

    def show_text(self, text: str, tab_width: int) -> None:
        """`tab_width` is in digits."""
        if text != self._text:
            self._text, self._shown = text, _PIECE
            self.setPlainText(text[:_PIECE])
            self._adding.start()
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance("0" * tab_width))

    def _add_piece(self) -> None:
        if piece := self._text[self._shown : self._shown + _PIECE]:
            end = QTextCursor(self.document())
            end.movePosition(QTextCursor.MoveOperation.End)
            end.insertText(piece)
            self._shown += _PIECE
            self._adding.start()
