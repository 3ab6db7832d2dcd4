"""Table models. Rows are loaded a page at a time, and formatted only when they are drawn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QAbstractTableModel, Qt

from ui.gui.widgets.table import ROOT, Index

T = TypeVar("T")
Role = Qt.ItemDataRole

PAGE = 200
_KEPT_PAGES = 20


@dataclass(frozen=True)
class ColumnSpec:
    title: str
    sample: str = ""
    """Text as wide as the column needs to be. Without it, the column shares the spare width."""
    numeric: bool = False
    brief: str = ""
    """Takes the place of `sample` where the names would otherwise lack room."""


@dataclass(frozen=True)
class RowDisplay:
    """How a row is shown."""

    cells: tuple[str, ...]
    icon: str = ""
    below: str = ""
    """A second, quiet line in the first cell."""
    note: str = ""
    """Quiet text after the name, in the room that it leaves."""
    brief: str = ""
    """For the last cell, where its text does not fit."""
    faded: bool = False
    badge: str = ""
    """An icon in the corner of its tile."""


@dataclass(frozen=True)
class Rows(Generic[T]):
    """A list that may be too long to hold. `fetch(offset, limit)` blocks."""

    total: int
    loaded: dict[int, Sequence[T]]
    """The pages in memory, by number."""
    fetch: Callable[[int, int], Iterable[T]]

    @staticmethod
    def of(items: Sequence[T]) -> "Rows[T]":
        return Rows.paged(len(items), 0, items, lambda offset, limit: items[offset:][:limit])

    @staticmethod
    def paged(
        total: int, first_page: int, items: Sequence[T], fetch: Callable[[int, int], Iterable[T]]
    ) -> "Rows[T]":
        starts = range(0, len(items), PAGE)
        return Rows(total, {first_page + at // PAGE: items[at : at + PAGE] for at in starts}, fetch)

    def loaded_item(self, row: int) -> T | None:
        page = self.loaded.get(row // PAGE, ())
        return page[row % PAGE] if row % PAGE < len(page) else None

    def loaded_items(self, spans: Sequence[range]) -> list[T] | None:
        items = []
        for row in chain.from_iterable(spans):
            if (item := self.loaded_item(row)) is None:
                return None
            items.append(item)
        return items

    def read(self, spans: Sequence[range]) -> Iterator[T]:
        """Blocks."""
        if (items := self.loaded_items(spans)) is not None:
            yield from items
            return
        for span in spans:
            yield from self.fetch(span.start, len(span))


class RowsModel(QAbstractTableModel, Generic[T]):
    def __init__(self, columns: Sequence[ColumnSpec], display: Callable[[T], RowDisplay]):
        super().__init__()
        self.columns = columns
        self.rows: Rows[T] = Rows.of(())
        self._display = display
        self._displays: dict[int, RowDisplay] = {}
        self._order_marks: dict[int, str] = {}

    def show(self, rows: Rows[T]) -> None:
        self.beginResetModel()
        self.rows = rows
        self._displays.clear()
        self.endResetModel()

    def add_page(self, number: int, items: Sequence[T]) -> None:
        loaded = self.rows.loaded
        loaded[number] = items
        if len(loaded) > _KEPT_PAGES:
            del loaded[max(loaded, key=lambda other: abs(other - number))]
        self.redraw()

    def mark_order(self, column: int, descending: bool) -> None:
        self._order_marks = {column: " ↓" if descending else " ↑"}
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(self.columns) - 1)

    def redraw(self) -> None:
        self._displays.clear()
        if self.rows.total:
            last = self.index(self.rows.total - 1, len(self.columns) - 1)
            self.dataChanged.emit(self.index(0, 0), last)

    def display(self, row: int) -> RowDisplay | None:
        if row not in self._displays:
            item = self.rows.loaded_item(row)
            if item is None:
                return None
            self._displays[row] = self._display(item)
        return self._displays[row]

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self.rows.total

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.AccessibleTextRole):
            return None
        display = self.display(index.row())
        if display is None:
            return None
        if role == Role.AccessibleTextRole and index.column() == 0:
            return ", ".join(
                filter(None, (display.cells[0], display.below, *display.cells[1:], display.note))
            )
        return display.cells[index.column()]

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = self.columns[section]
        if role == Role.TextAlignmentRole:
            side = Qt.AlignmentFlag.AlignRight if column.numeric else Qt.AlignmentFlag.AlignLeft
            return side | Qt.AlignmentFlag.AlignVCenter
        title = column.title + self._order_marks.get(section, "")
        return title if role == Role.DisplayRole else None
