"""A table of files that can also show itself as a grid of thumbnails.

It stays one view, so its selection, menu and keys are the same both ways, and a screen reader
reads a table. Qt's own grid has no sections, and asks about every row before it shows the first.
"""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QPoint, QRect, Qt
from PySide6.QtGui import QHideEvent, QPainter, QPaintEvent, QRegion
from PySide6.QtWidgets import QAbstractItemView

from app.domain.backup import Entry
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay
from ui.gui.pages.restore.table import RowsTable
from ui.gui.pages.restore.thumbnails import ThumbnailLoader
from ui.gui.pages.restore.tile_layout import Section, TileLayout
from ui.gui.pages.restore.tile_painter import TilePainter
from ui.gui.widgets.table import Index

_Move = QAbstractItemView.CursorAction
_Hint = QAbstractItemView.ScrollHint
_MARGIN = 4
"""Room for the ring around a selected tile."""


class GridTable(RowsTable[Entry]):
    _tiles: TileLayout | None = None
    """None while it is a table."""

    def __init__(
        self,
        name: str,
        columns: Sequence[ColumnSpec],
        display: Callable[[Entry], RowDisplay],
        thumbnails: ThumbnailLoader,
        has_captions: bool,
    ):
        super().__init__(name, columns, display)
        self._thumbnails, self._has_captions = thumbnails, has_captions
        self.sections: Sequence[Section] | None = None
        """Set before the rows are shown. None is one section without a title."""
        self.rows_model.modelReset.connect(self._arrange_again)
        thumbnails.arrived.connect(self._show_thumbnails)

    @property
    def is_grid(self) -> bool:
        return self._tiles is not None

    def set_grid(self, is_grid: bool) -> None:
        self._tiles = self._arranged() if is_grid else None
        self._thumbnails.want((), (), 0)
        self.horizontalHeader().setVisible(not is_grid)
        self.verticalHeader().setOffset(0)
        self.updateGeometries()
        self.verticalScrollBar().setValue(0)
        self.scrollTo(self.currentIndex())
        self.viewport().update()

    def rows_in_view(self) -> range:
        if self._tiles is None:
            return super().rows_in_view()
        top = self.verticalOffset()
        return self._tiles.between(top, top + self.viewport().height() - 1)

    def paint_rows(self, event: QPaintEvent) -> None:
        if (tiles := self._tiles) is None:
            super().paint_rows(event)
            return
        model, top, rows = self.rows_model, self.verticalOffset(), self.rows_in_view()
        selected = self.spans()
        current = self.currentIndex().row() if self.hasFocus() else -1
        with QPainter(self.viewport()) as qt_painter:
            qt_painter.translate(_MARGIN, -top)
            painter = TilePainter(qt_painter, tiles.picture_height)
            for title, area in tiles.titles(top, top + self.viewport().height()):
                painter.title(area, title)
            for row in rows:
                entry, display = model.rows.loaded_item(row), model.display(row)
                if entry and display:
                    is_selected = any(row in span for span in selected)
                    image = self._thumbnails.image(entry)
                    painter.tile(tiles.tile(row), display, image, is_selected, row == current)
        after = range(rows.stop, min(rows.stop + len(rows), model.rows.total))
        now, soon = ([*filter(None, map(model.rows.loaded_item, one))] for one in (rows, after))
        self._thumbnails.want(now, soon, round(tiles.picture_height * self.devicePixelRatioF()))

    def hideEvent(self, event: QHideEvent) -> None:
        if self.window().isVisible():
            self._thumbnails.want((), (), 0)
        else:
            self._thumbnails.clear()

    def verticalOffset(self) -> int:
        if self._tiles is None:
            return super().verticalOffset()
        return self.verticalScrollBar().value() - _MARGIN

    def visualRect(self, index: Index) -> QRect:
        if self._tiles is None or not index.isValid():
            return super().visualRect(index)
        return self._tiles.tile(index.row()).translated(_MARGIN, -self.verticalOffset())

    def visualRegionForSelection(self, selection: QItemSelection) -> QRegion:
        if self._tiles is None:
            return super().visualRegionForSelection(selection)
        return QRegion(self.viewport().rect())

    def currentChanged(self, current: Index, previous: Index) -> None:
        super().currentChanged(current, previous)
        self._show_thumbnails()

    def indexAt(self, point: QPoint) -> QModelIndex:
        if self._tiles is None or not self._tiles.sections:
            return super().indexAt(point)
        index = self.rows_model.index(self._nearest(self._tiles, point), 0)
        return index if self.visualRect(index).contains(point) else QModelIndex()

    def setSelection(self, rect: QRect, command: QItemSelectionModel.SelectionFlag) -> None:
        """From one corner to the other in reading order, as text is selected."""
        if self._tiles is None or not self._tiles.sections:
            super().setSelection(rect, command)
            return
        model, selection = self.rows_model, QItemSelection()
        corners = (rect.topLeft(), rect.bottomRight())
        if any(self.indexAt(corner).isValid() for corner in corners):
            first, last = sorted(self._nearest(self._tiles, corner) for corner in corners)
            selection.select(model.index(first, 0), model.index(last, len(model.columns) - 1))
        self.selectionModel().select(selection, command)

    def moveCursor(self, action: _Move, modifiers: Qt.KeyboardModifier) -> QModelIndex:
        tiles, row, total = self._tiles, self.currentIndex().row(), self.rows_model.rows.total
        if tiles is None or row < 0 or action in (_Move.MoveHome, _Move.MoveEnd):
            return super().moveCursor(action, modifiers)
        page = QPoint(0, self.viewport().height())
        row = {
            _Move.MoveUp: tiles.above(row),
            _Move.MoveDown: tiles.below(row),
            _Move.MovePageUp: tiles.nearest(tiles.tile(row).center() - page),
            _Move.MovePageDown: tiles.nearest(tiles.tile(row).center() + page),
            _Move.MoveLeft: row - 1,
            _Move.MovePrevious: row - 1,
        }.get(action, row + 1)
        return self.rows_model.index(min(max(row, 0), total - 1), 0)

    def scrollTo(self, index: Index, hint: _Hint = _Hint.EnsureVisible) -> None:
        if self._tiles is None or not index.isValid():
            super().scrollTo(index, hint)
            return
        area, bar = self.visualRect(index), self.verticalScrollBar()
        if area.top() < 0:
            bar.setValue(bar.value() + area.top() - self._title_height() - _MARGIN)
        elif (hidden := area.bottom() + _MARGIN - self.viewport().height()) > _MARGIN:
            bar.setValue(bar.value() + hidden)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if self._tiles is None:
            super().scrollContentsBy(dx, dy)
        else:
            self.viewport().update()

    def updateGeometries(self) -> None:
        if (before := self._tiles) is None:
            super().updateGeometries()
            return
        bar, height, shown = self.verticalScrollBar(), self.viewport().height(), self.rows_in_view()
        self.setViewportMargins(0, 0, 0, 0)
        self._tiles = tiles = self._arranged()
        # Other columns would move the photos in view far away.
        is_same_list = shown and bar.value() and before.sections == tiles.sections
        shift = tiles.tile(shown[0]).top() - before.tile(shown[0]).top() if is_same_list else 0
        value = bar.value() + shift
        bar.setRange(0, max(tiles.height + _MARGIN - height, 0))
        bar.setPageStep(height)
        bar.setSingleStep(tiles.line_height // 3)
        bar.setValue(value)

    def _arrange_again(self) -> None:
        if self._tiles:
            self._tiles = self._arranged()

    def _arranged(self) -> TileLayout:
        total = self.rows_model.rows.total
        sections = self.sections or [Section(range(total))] if total else []
        # Room for the scroll bar is always kept, or its coming and going would change the tiles.
        width = self.width() - self.verticalScrollBar().sizeHint().width() - 2 * _MARGIN
        caption = self.fontMetrics().height() + 8 if self._has_captions else 0
        return TileLayout(sections, max(width, 50), self._title_height(), caption)

    def _title_height(self) -> int:
        return self.fontMetrics().height() + 18

    def _nearest(self, tiles: TileLayout, point: QPoint) -> int:
        return tiles.nearest(point + QPoint(-_MARGIN, self.verticalOffset()))

    def _show_thumbnails(self) -> None:
        if self._tiles:
            self.viewport().update()
