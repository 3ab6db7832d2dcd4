"""A table whose cost does not grow with its rows, and which paints names as plain text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QHelpEvent, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QToolTip,
)

from ui.gui.pages.restore.rows import PAGE, ColumnSpec, RowDisplay, RowsModel
from ui.gui.theme import Tone, colour, icon
from ui.gui.widgets.labels import SMALL, plain_tooltip
from ui.gui.widgets.table import Index

T = TypeVar("T")
_PADDING = 6
_ICON = 16
_ROOM_FOR_NAMES = 44
"""In characters."""
_TONES = (Tone.TEXT, Tone.MUTED, Tone.ACCENT, Tone.SELECTED)
_Move = QAbstractItemView.CursorAction
_Flag = QItemSelectionModel.SelectionFlag


class RowsTable(QTableView, Generic[T]):
    """Not a tree view, which asks its model about every row before it shows the first."""

    opened = Signal(object)
    typed = Signal(str)
    pages_needed = Signal(object)

    def __init__(
        self,
        name: str,
        columns: Sequence[ColumnSpec],
        display: Callable[[T], RowDisplay],
        lines: int = 1,
    ):
        super().__init__()
        self.setAccessibleName(name)
        self.rows_model = RowsModel(columns, display)
        self.setModel(self.rows_model)
        self._cells = CellPainter(self, self.rows_model)
        self.setItemDelegate(self._cells)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self._lay_out(columns, lines)
        self.doubleClicked.connect(self._open)

    def spans(self) -> list[range]:
        """The selected rows, in order."""
        picked = self.selectionModel().selection()
        parts = map(picked.at, range(picked.count()))
        return merged(range(part.top(), part.bottom() + 1) for part in parts)

    def select_spans(self, spans: Sequence[range]) -> None:
        model, selection = self.rows_model, QItemSelection()
        for span in spans:
            selection.select(model.index(span[0], 0), model.index(span[-1], len(model.columns) - 1))
        if spans:
            self.selectionModel().setCurrentIndex(model.index(spans[0][0], 0), _Flag.NoUpdate)
        self.selectionModel().select(selection, _Flag.ClearAndSelect)

    def current(self) -> T | None:
        index = self.currentIndex()
        return self.rows_model.rows.loaded_item(index.row()) if index.isValid() else None

    def rows_in_view(self) -> range:
        first, last = self.rowAt(0), self.rowAt(self.viewport().height())
        return range(max(first, 0), last + 1 if last >= 0 else self.rows_model.rows.total)

    def paint_rows(self, event: QPaintEvent) -> None:
        self._cells.update_colours()
        super().paintEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.paint_rows(event)
        rows, in_view = self.rows_model.rows, self.rows_in_view()
        shown = range(in_view.start // PAGE, (in_view.stop - 1) // PAGE + 1)
        if rows.total and (missing := [page for page in shown if page not in rows.loaded]):
            self.pages_needed.emit(missing)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._size_columns()
        super().resizeEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            display = self.rows_model.display(self.indexAt(event.pos()).row())
            lines = (display.cells[0], display.below, display.note) if display else ()
            more = display.cells[-1] if display and display.brief else ""
            text = "\n".join(filter(None, (*lines, more)))
            QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        if search.strip() and search.isprintable():
            self.typed.emit(search)

    def moveCursor(self, action: _Move, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        """By rows only."""
        if action in (_Move.MoveLeft, _Move.MoveRight):
            return self.currentIndex()
        if action in (_Move.MoveHome, _Move.MoveEnd):
            last = self.rows_model.rows.total - 1
            return self.rows_model.index(0 if action is _Move.MoveHome else last, 0)
        return super().moveCursor(action, modifiers)

    def _open(self, index: QModelIndex) -> None:
        if index.isValid() and (item := self.rows_model.rows.loaded_item(index.row())) is not None:
            self.opened.emit(item)

    def _lay_out(self, columns: Sequence[ColumnSpec], lines: int) -> None:
        metrics, top, side = self.fontMetrics(), self.horizontalHeader(), self.verticalHeader()
        # A header that shares the selection visits every row to see if its column is selected.
        top.setSelectionModel(QItemSelectionModel(self.rows_model, top))
        top.setSectionsClickable(False)
        top.sectionPressed.disconnect()
        top.sectionEntered.disconnect()
        for number, column in enumerate(columns):
            if column.sample:
                top.setSectionResizeMode(number, QHeaderView.ResizeMode.Fixed)
            else:
                top.setSectionResizeMode(number, QHeaderView.ResizeMode.Stretch)
        side.hide()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setDefaultSectionSize(metrics.height() * lines + 11)
        self._size_columns()

    def _size_columns(self) -> None:
        metrics = self.fontMetrics()
        fixed = {at: column for at, column in enumerate(self.rows_model.columns) if column.sample}

        def width(*texts: str) -> int:
            return max(map(metrics.horizontalAdvance, texts)) + 2 * _PADDING + 6

        spare = self.width() - sum(width(one.sample, one.title) for one in fixed.values())
        is_tight = spare < _ROOM_FOR_NAMES * metrics.horizontalAdvance("x")
        for at, column in fixed.items():
            sample = (is_tight and column.brief) or column.sample
            self.horizontalHeader().resizeSection(at, width(sample, column.title))


def merged(spans: Iterable[range]) -> list[range]:
    joined: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(joined[-1].stop, span.stop))
        else:
            joined.append(span)
    return joined


class CellPainter(QStyledItemDelegate):
    def __init__(self, table: QTableView, model: RowsModel[Any]):
        super().__init__(table)
        self._table = table
        self._model = model
        self._colours: dict[Tone, QColor] = {}

    def update_colours(self) -> None:
        """Once for each repaint, not for each cell."""
        self._colours = {tone: colour(tone) for tone in _TONES}

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column, area = index.row(), index.column(), option.rect
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if selected:
            painter.fillRect(area, self._colours[Tone.SELECTED])
        if column == 0 and self._table.hasFocus() and row == self._table.currentIndex().row():
            painter.fillRect(area.x(), area.y(), 2, area.height(), self._colours[Tone.ACCENT])
        display = self._model.display(row)
        if display is None:
            return
        area = area.adjusted(_PADDING, 0, -_PADDING, 0)
        painter.setFont(option.font)
        if column == 0:
            self._paint_name(painter, area, display, selected)
        else:
            text, spec = display.cells[column], self._model.columns[column]
            if spec.brief and display.brief:
                needed = max(map(painter.fontMetrics().horizontalAdvance, (text, spec.sample)))
                text = text if needed <= area.width() else display.brief
            self._write(painter, area, text, Tone.MUTED, spec.numeric)

    def _paint_name(
        self, painter: QPainter, area: QRect, display: RowDisplay, selected: bool
    ) -> None:
        if display.icon:
            square = QRect(area.x(), area.center().y() - _ICON // 2 + 1, _ICON, _ICON)
            icon(display.icon, Tone.FAINT if display.faded else Tone.MUTED).paint(painter, square)
            area = area.adjusted(_ICON + 8, 0, 0, 0)
        tone = Tone.MUTED if display.faded and not selected else Tone.TEXT
        if not display.below:
            self._write(painter, area, display.cells[0], tone)
            taken = painter.fontMetrics().horizontalAdvance(display.cells[0]) + 2 * _PADDING
            if display.note and area.width() - taken > 4 * _ICON:
                self._write(painter, area.adjusted(taken, 0, 0, 0), display.note, Tone.MUTED)
            return
        half = area.height() // 2
        self._write(painter, area.adjusted(0, 3, 0, -half + 1), display.cells[0], tone)
        small = QFont(painter.font())
        small.setPointSizeF(painter.fontInfo().pointSizeF() * SMALL)
        painter.setFont(small)
        self._write(painter, area.adjusted(0, half, 0, -3), display.below, Tone.MUTED)

    def _write(
        self, painter: QPainter, area: QRect, text: str, tone: Tone, numeric: bool = False
    ) -> None:
        side = Qt.AlignmentFlag.AlignRight if numeric else Qt.AlignmentFlag.AlignLeft
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, area.width())
        painter.setPen(self._colours[tone])
        painter.drawText(area, int(side | Qt.AlignmentFlag.AlignVCenter), shown)
