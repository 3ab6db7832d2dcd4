"""A flat table of values, whose cells are formatted only when they are shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHeaderView, QTreeView

from ui.gui.theme import Tone, colour
from ui.gui.widgets.labels import plain_tooltip

T = TypeVar("T")
Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
ROOT = QModelIndex()
# Qt asks about every row that it knows of, so it is told of them a page at a time.
_PAGE = 200


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    text: Callable[[T], str]
    stretch: bool = False
    numeric: bool = False
    icon: Callable[[T], QIcon] | None = None
    tone: Callable[[T], Tone] | None = None

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self.numeric else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter


class _Rows(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column[Any]], parent: QTreeView) -> None:
        super().__init__(parent)
        self._columns = columns
        self.values: Sequence[Any] = ()
        self._known = 0

    def replace(self, values: Sequence[Any]) -> None:
        self.beginResetModel()
        self.values, self._known = values, min(len(values), _PAGE)
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._known

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self._columns)

    def canFetchMore(self, parent: Index) -> bool:
        return not parent.isValid() and self._known < len(self.values)

    def fetchMore(self, parent: Index) -> None:
        known = min(len(self.values), self._known + _PAGE)
        self.beginInsertRows(ROOT, self._known, known - 1)
        self._known = known
        self.endInsertRows()

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        column = self._columns[section]
        if role == _Role.TextAlignmentRole:
            return column.alignment
        return column.title if role == _Role.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> object:
        column, value = self._columns[index.column()], self.values[index.row()]
        match role:
            case _Role.DisplayRole:
                return column.text(value)
            case _Role.ToolTipRole if column.stretch:
                return plain_tooltip(column.text(value))
            case _Role.TextAlignmentRole:
                return column.alignment
            case _Role.DecorationRole if column.icon:
                return column.icon(value)
            case _Role.ForegroundRole if column.tone:
                return colour(column.tone(value))
        return None


class Table(QTreeView, Generic[T]):
    selection_changed = Signal()

    def __init__(self, name: str, columns: Sequence[Column[T]], many: bool = False) -> None:
        super().__init__(rootIsDecorated=False, uniformRowHeights=True, allColumnsShowFocus=True)
        self._rows = _Rows(columns, self)
        self._fitted = [number for number, column in enumerate(columns) if not column.stretch]
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        if many:
            self.setSelectionMode(QTreeView.SelectionMode.ExtendedSelection)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setResizeContentsPrecision(30)
        for number, column in enumerate(columns):
            if column.stretch:
                header.setSectionResizeMode(number, QHeaderView.ResizeMode.Stretch)
        self.selectionModel().selectionChanged.connect(self.selection_changed)

    @property
    def values(self) -> Sequence[T]:
        return self._rows.values

    def show_values(self, values: Sequence[T]) -> None:
        """If the values are unchanged, the selection stays and the cells are only redrawn."""
        if values != self._rows.values:
            self._rows.replace(values)
            self.selection_changed.emit()
        for number in self._fitted:
            self.resizeColumnToContents(number)
            self.setColumnWidth(number, self.columnWidth(number) + 12)
        self.viewport().update()

    def fit_height(self, most_rows: int) -> None:
        header = 0 if self.isHeaderHidden() else self.header().sizeHint().height()
        rows = min(len(self.values), most_rows)
        self.setFixedHeight(header + rows * self.sizeHintForRow(0) + 2)

    def selected(self) -> list[T]:
        return [self.values[row] for row in selected_rows(self)]

    def select(self, row: int) -> None:
        self._reach(row)
        self.setCurrentIndex(self._rows.index(row, 0))

    def selectAll(self) -> None:
        self._reach(len(self.values) - 1)
        super().selectAll()

    def _reach(self, row: int) -> None:
        while self._rows.rowCount() <= row:
            self._rows.fetchMore(ROOT)


def selected_rows(view: QTreeView) -> list[int]:
    spans = view.selectionModel().selection().toList()
    return sorted({row for span in spans for row in range(span.top(), span.bottom() + 1)})
