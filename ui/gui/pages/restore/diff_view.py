"""Changed lines: side by side where there is room, and otherwise one above the other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QPointF, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QResizeEvent, QTextLayout, QTextOption
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from app.domain.decoded import Line, Row
from ui.gui.colours import mix
from ui.gui.theme import Tone, colour
from ui.gui.widgets.table import ROOT, Index
from ui.text import previews
from ui.text.translate import _

REMOVED, ADDED = "−", "+"
_TONES = {REMOVED: Tone.BAD, ADDED: Tone.GOOD}
_CHARACTERS_FOR_TWO_SIDES = 76
_PADDING = 3
_SECONDS_PER_TURN = 0.01


@dataclass(frozen=True, slots=True)
class Cell:
    line: Line | None
    sign: str = ""
    """So that the meaning never rests on colour alone."""
    skipped: int = 0

    @property
    def text(self) -> str:
        if self.skipped:
            return previews.unchanged_lines(self.skipped)
        return self.line.text if self.line else ""


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.cells: list[tuple[Cell, ...]] = []

    def show(self, cells: list[tuple[Cell, ...]]) -> None:
        self.beginResetModel()
        self.cells = cells
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.cells)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() or not self.cells else len(self.cells[0])

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        cell = self.cells[index.row()][index.column()]
        if role == Qt.ItemDataRole.AccessibleTextRole and cell.sign:
            spoken = _("Removed: {line}") if cell.sign == REMOVED else _("Added: {line}")
            return spoken.format(line=cell.text)
        return cell.text if role == Qt.ItemDataRole.DisplayRole else None


class DiffView(QTableView):
    """Ctrl+C copies the line that was clicked."""

    arranged = Signal()

    def __init__(self, name: str):
        super().__init__()
        self.setAccessibleName(name)
        self.is_side_by_side = True
        self._rows: Sequence[Row] = ()
        self._digits = self._measured = 0
        self._model = _Model()
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setProperty("variant", "framed")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().hide()
        self._measuring = QTimer(self, singleShot=True)
        self._measuring.timeout.connect(self._measure)

    @property
    def cells(self) -> list[tuple[Cell, ...]]:
        return self._model.cells

    def show_rows(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        numbers = (line.number for row in rows for line in (row.old, row.new) if line)
        self._digits = len(str(max(numbers, default=0) or ""))
        self.is_side_by_side = self._has_room()
        arrange = _side_by_side if self.is_side_by_side else _one_above_the_other
        self._model.show([cells for row in rows for cells in arrange(row)])
        self.verticalScrollBar().setSingleStep(self.fontMetrics().height())
        self.scrollToTop()
        self._measure_again()
        self.arranged.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._has_room() != self.is_side_by_side:
            self.show_rows(self._rows)
        elif event.size().width() != event.oldSize().width():
            self._measure_again()

    def paint_cell(self, painter: QPainter, area: QRect, cell: Cell, is_selected: bool) -> None:
        card = colour(Tone.CARD)
        tone = colour(_TONES[cell.sign]) if cell.sign else card
        ground = mix(card, tone, 0.1) if cell.line else colour(Tone.HOVER)
        painter.fillRect(area, colour(Tone.SELECTED) if is_selected else ground)
        painter.setFont(self.font())
        painter.setPen(colour(Tone.MUTED))
        if cell.line is None:
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, cell.text)
            return
        gutter = QRect(area.x(), area.y() + _PADDING, self._gutter(), self.fontMetrics().height())
        if cell.line.number:
            number = gutter.adjusted(0, 0, -self._sign_width(), 0)
            painter.drawText(number, Qt.AlignmentFlag.AlignRight, str(cell.line.number))
        gutter.setLeft(gutter.right() - self._sign_width())
        painter.setPen(tone)
        painter.drawText(gutter, Qt.AlignmentFlag.AlignHCenter, cell.sign)
        painter.setPen(colour(Tone.TEXT))
        corner = QPointF(area.x() + self._gutter(), area.y() + _PADDING)
        self._laid_out(cell.line).draw(painter, corner, _marks(cell.line, mix(card, tone, 0.32)))

    def _has_room(self) -> bool:
        return self.width() >= _CHARACTERS_FOR_TWO_SIDES * self.fontMetrics().horizontalAdvance("n")

    def _sign_width(self) -> int:
        return 2 * self.fontMetrics().horizontalAdvance(ADDED)

    def _gutter(self) -> int:
        digits = self.fontMetrics().horizontalAdvance("0" * self._digits)
        return digits + self._sign_width() + _PADDING

    def _laid_out(self, line: Line) -> QTextLayout:
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTabStopDistance(self.fontMetrics().horizontalAdvance("0000"))
        layout = QTextLayout(line.text, self.font())
        layout.setTextOption(option)
        # Room for the scroll bar is always kept, or its coming would change the rows' heights.
        whole = self.contentsRect().width() - self.verticalScrollBar().sizeHint().width()
        side = whole // (2 if self.is_side_by_side else 1)
        width, top = max(side - self._gutter() - 2 * _PADDING, 40), 0.0
        layout.beginLayout()
        while (part := layout.createLine()).isValid():
            part.setLineWidth(width)
            part.setPosition(QPointF(0, top))
            top += part.height()
        layout.endLayout()
        return layout

    def _measure_again(self) -> None:
        self._measured = 0
        self._measure()

    def _measure(self) -> None:
        """A few rows at a time, since wrapping thousands would freeze the window."""
        deadline = time.monotonic() + _SECONDS_PER_TURN
        while self._measured < len(self.cells):
            lines = [cell.line for cell in self.cells[self._measured] if cell.line]
            heights = [self._laid_out(line).boundingRect().height() for line in lines]
            height = max(heights, default=self.fontMetrics().height())
            self.setRowHeight(self._measured, round(height) + 2 * _PADDING)
            self._measured += 1
            if time.monotonic() > deadline:
                self._measuring.start()
                return


class _Delegate(QStyledItemDelegate):
    def __init__(self, view: DiffView):
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        cell = self._view.cells[index.row()][index.column()]
        self._view.paint_cell(painter, option.rect, cell, is_selected)


def _side_by_side(row: Row) -> list[tuple[Cell, ...]]:
    sides = ((row.old, REMOVED), (row.new, ADDED))
    return [
        tuple(
            Cell(line, sign if line and row.is_changed else "", row.skipped) for line, sign in sides
        )
    ]


def _one_above_the_other(row: Row) -> list[tuple[Cell, ...]]:
    (both,) = _side_by_side(row)
    return [(cell,) for cell in both if cell.sign] or [both[1:]]


def _marks(line: Line, ground: QColor) -> list[QTextLayout.FormatRange]:
    """None for a line that is new as a whole: its ground says so already."""
    marks, start = [], 0
    for at, part in enumerate(line.parts if any(line.parts[::2]) else ()):
        length = len(part.encode("utf-16-le")) // 2  # As Qt counts.
        if at % 2:
            mark = QTextLayout.FormatRange()
            mark.start, mark.length = start, length
            mark.format.setBackground(ground)
            marks.append(mark)
        start += length
    return marks
