"""The base of the panes that list files: loading, paging, and keeping the selection."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Generic, Protocol, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from app.domain.backup import Backup, Entry
from app.domain.errors import Problem
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.chosen_version import Against
from ui.gui.pages.restore.rows import PAGE, ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.table import RowsTable, merged
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.layout import Card, column


class HasPath(Protocol):
    @property
    def path(self) -> bytes: ...


T = TypeVar("T", bound=HasPath)
Paths = frozenset[bytes]
EntryOf = Callable[[T], Entry | None]


def shortcut(owner: QWidget, text: str, keys: Sequence[str], action: Action) -> QAction:
    """An action that its keys trigger while the focus is within the owner."""
    made = QAction(text, owner)
    made.setShortcuts([QKeySequence(key) for key in keys])
    made.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    made.setShortcutVisibleInContextMenu(True)
    made.triggered.connect(lambda: action())
    owner.addAction(made)
    return made


class Pane(Card, Generic[T]):
    files_chosen = Signal(object)
    """With the ChosenFiles, whenever the selected rows or their entries change."""
    revealed = Signal(object)
    """With an Entry to be shown among the folders."""
    compares = False

    def __init__(
        self,
        selection: BackupSelection,
        name: str,
        icon_name: str,
        columns: Sequence[ColumnSpec],
        lines: int = 1,
    ):
        super().__init__()
        self.selection = selection
        self.setAccessibleName(name)
        self.body.setContentsMargins(8, 8, 8, 6)
        self.body.setSpacing(2)
        self.table = self.make_table(name, columns, lines)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.empty = EmptyState(icon_name)
        self.empty.hide()
        self.table.viewport().setLayout(column(self.empty))
        self.body.addWidget(self.table, 1)
        self.query = selection.bridge.latest(self)
        self._paging = selection.bridge.latest(self)
        self._finding = selection.bridge.latest(self)
        self._asked_pages: list[int] = []
        self._entry_of: EntryOf[T] = lambda item: None
        self._wanted: Paths | Callable[[], Paths] | None = frozenset()
        """The paths that the user selected, even those that this backup lacks.

        A function where reading them blocks, and None for all of a long list.
        """
        self._generation = 0
        self._reselecting = self._loading = self._wants_first = False
        self.table.pages_needed.connect(self._load_pages)
        self.table.selectionModel().selectionChanged.connect(self._selection_changed)

    @property
    def rows(self) -> Rows[T]:
        return self.table.rows_model.rows

    def make_table(self, name: str, columns: Sequence[ColumnSpec], lines: int) -> RowsTable[T]:
        return RowsTable(name, columns, self.display, lines)

    def display(self, item: T) -> RowDisplay:
        raise NotImplementedError

    def load(self, backup: Backup) -> None:
        """Starts loading the rows, and ends by calling `show_rows`."""
        raise NotImplementedError

    def reload(self) -> None:
        if backup := self.selection.backup:
            self._loading = True
            self.load(backup)
        else:
            self.clear()

    def clear(self) -> None:
        self.query.cancel()
        self.show_rows(Rows.of(()), self._entry_of)
        self.empty.hide()

    def start_over(self, *selected: bytes) -> None:
        """Prepares for a different list: scrolls to the top, and will select these paths."""
        self._wanted = frozenset(selected)
        self._wants_first = False
        self.table.scrollToTop()

    def choice(self) -> ChosenFiles:
        return self._files_in(self.table.spans())

    def place(self) -> tuple[int, int]:
        """This and the next three are the large view's `FileList`."""
        return max(self.table.currentIndex().row(), 0), self.rows.total

    def step(self, by: int) -> None:
        if spans := self._spans_beside(by):
            self.table.select_spans(spans)
            self.table.scrollTo(self.table.currentIndex())

    def beside(self, by: int) -> ChosenFiles:
        return self._files_in(self._spans_beside(by))

    def against(self) -> Against | None:
        return None

    def _spans_beside(self, by: int) -> list[range]:
        at = self.place()[0] + by
        return [range(at, at + 1)] if 0 <= at < self.rows.total else []

    def _files_in(self, spans: list[range]) -> ChosenFiles:
        rows, entry_of = self.rows, self._entry_of

        def entries() -> Iterator[Entry]:
            return (entry for item in rows.read(spans) if (entry := entry_of(item)))

        return ChosenFiles(sum(map(len, spans)), entries)

    def select_first(self) -> None:
        """Selects the first row unless one is selected, after any load that is under way."""
        if self._loading:
            self._wants_first = True
        elif self.rows.total and not self.table.spans():
            self.table.select_spans([range(1)])

    def reveal_selected(self) -> None:
        entries = self.choice().entries
        self.selection.bridge.call(
            self,
            lambda: next(iter(entries()), None),
            lambda entry: self.revealed.emit(entry) if entry else None,
            self.selection.fail,
        )

    def show_rows(self, rows: Rows[T], entry_of: EntryOf[T]) -> None:
        """`entry_of` may block."""
        scrolled_to = self.table.verticalScrollBar().value()
        self._stop_finding()
        self._paging.cancel()
        self._asked_pages, self._entry_of = [], entry_of
        self.table.rows_model.show(rows)
        self.table.doItemsLayout()
        self.table.verticalScrollBar().setValue(scrolled_to)
        self.empty.setVisible(not rows.total)
        wanted = self._wanted
        if wanted is None:
            self._reselect([range(rows.total)] if rows.total else [])
        elif isinstance(wanted, frozenset):
            self._find_among_loaded(wanted)
        else:
            self._reselect([])
            self._find_in_background(wanted)
        first, self._loading, self._wants_first = self._wants_first, False, False
        if first:
            self.select_first()

    def pages_in_view(self) -> list[int]:
        """The pages around the scroll position, which are worth loading first."""
        top = self.table.rows_in_view().start
        return sorted({max(0, top - PAGE // 2) // PAGE, top // PAGE, (top + PAGE // 2) // PAGE})

    def _find_among_loaded(self, paths: Paths) -> None:
        rows = self.rows
        found = [
            number * PAGE + at
            for number, page in rows.loaded.items()
            for at, item in enumerate(page)
            if item.path in paths
        ]
        self._reselect(merged(range(at, at + 1) for at in found))
        if len(found) < len(paths) and len(rows.loaded) * PAGE < rows.total:
            self._find_in_background(lambda: paths)

    def _find_in_background(self, wanted: Callable[[], Paths]) -> None:
        find = partial(self._find, self.rows, wanted, self._generation)
        self._finding(find, self._reselect, self._on_find_failed)

    def _find(self, rows: Rows[T], wanted: Callable[[], Paths], generation: int) -> list[range]:
        paths, found = wanted(), []
        for at, item in enumerate(rows.read([range(rows.total)])):
            if item.path in paths:
                found.append(at)
            if len(found) == len(paths) or generation != self._generation:
                break
        return merged(range(at, at + 1) for at in found)

    def _on_find_failed(self, problem: Problem) -> None:
        self._wanted = frozenset()
        self.selection.fail(problem)

    def _stop_finding(self) -> None:
        self._generation += 1
        self._finding.cancel()

    def _reselect(self, spans: list[range]) -> None:
        self._reselecting = True
        self.table.select_spans(spans)
        self._reselecting = False
        self.files_chosen.emit(self.choice())

    def _selection_changed(self) -> None:
        if self._reselecting:
            return
        self._stop_finding()
        rows, spans = self.rows, self.table.spans()
        if spans == [range(rows.total)] and rows.total > PAGE:
            self._wanted = None
        elif (items := rows.loaded_items(spans)) is not None:
            self._wanted = frozenset(item.path for item in items)
        else:
            self._wanted = cache(lambda: frozenset(item.path for item in rows.read(spans)))
        self.files_chosen.emit(self.choice())

    def _load_pages(self, numbers: list[int]) -> None:
        if numbers == self._asked_pages:
            return
        self._asked_pages, fetch = numbers, self.rows.fetch

        def add(pages: dict[int, list[T]]) -> None:
            self._asked_pages = []
            for number, items in pages.items():
                self.table.rows_model.add_page(number, items)

        self._paging(
            lambda: {n: list(fetch(n * PAGE, PAGE)) for n in numbers}, add, self.selection.fail
        )
