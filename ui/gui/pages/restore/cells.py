"""Drawing a table's rows. Names are painted as they are, never read as markup."""

from typing import Any

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from ui.gui.pages.restore.rows import Look, RowsModel
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.labels import SMALL
from ui.gui.widgets.table import Index

PADDING = 6
_ICON = 16
_TONES = (Tone.TEXT, Tone.MUTED, Tone.ACCENT, Tone.ACCENT_FILL, Tone.SELECTED, Tone.BORDER)


class Cells(QStyledItemDelegate):
    def __init__(self, table: QTableView, model: RowsModel[Any]):
        super().__init__(table)
        self._table = table
        self._model = model
        self._colours: dict[Tone, QColor] = {}

    def take_colours(self) -> None:
        """Once for each repaint, not for each cell."""
        self._colours = {tone: colour(tone) for tone in _TONES}

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column, area = index.row(), index.column(), option.rect
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if selected:
            painter.fillRect(area, self._colours[Tone.SELECTED])
        if column == 0 and self._table.hasFocus() and row == self._table.currentIndex().row():
            painter.fillRect(area.x(), area.y(), 2, area.height(), self._colours[Tone.ACCENT])
        look = self._model.look(row)
        if look is None:
            return
        area = area.adjusted(PADDING, 0, -PADDING, 0)
        painter.setFont(option.font)
        if column == 0:
            self._paint_name(painter, area, look, selected)
        elif column == 1 and look.share is not None:
            self._paint_bar(painter, area, look.share)
        else:
            is_link = look.link and column == len(look.cells) - 1
            tone = Tone.ACCENT if is_link else Tone.MUTED
            self._write(
                painter, area, look.cells[column], tone, self._model.columns[column].numeric
            )

    def _paint_name(self, painter: QPainter, area: QRect, look: Look, selected: bool) -> None:
        if look.icon:
            square = QRect(area.x(), area.center().y() - _ICON // 2 + 1, _ICON, _ICON)
            icon(look.icon, Tone.FAINT if look.faded else Tone.MUTED).paint(painter, square)
            area = area.adjusted(_ICON + 8, 0, 0, 0)
        tone = Tone.MUTED if look.faded and not selected else Tone.TEXT
        if not look.below:
            self._write(painter, area, look.cells[0], tone)
            return
        half = area.height() // 2
        self._write(painter, area.adjusted(0, 3, 0, -half + 1), look.cells[0], tone)
        small = QFont(painter.font())
        small.setPointSizeF(painter.fontInfo().pointSizeF() * SMALL)
        painter.setFont(small)
        self._write(painter, area.adjusted(0, half, 0, -3), look.below, Tone.MUTED)

    def _paint_bar(self, painter: QPainter, area: QRect, share: float) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        for tone, width in ((Tone.BORDER, area.width()), (Tone.ACCENT_FILL, area.width() * share)):
            painter.setBrush(self._colours[tone])
            painter.drawRoundedRect(QRectF(area.x(), area.center().y() - 2, width, 6), 3, 3)
        painter.restore()

    def _write(
        self, painter: QPainter, area: QRect, text: str, tone: Tone, numeric: bool = False
    ) -> None:
        side = Qt.AlignmentFlag.AlignRight if numeric else Qt.AlignmentFlag.AlignLeft
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
        painter.setPen(self._colours[tone])
        painter.drawText(area, int(side | Qt.AlignmentFlag.AlignVCenter), shown)
