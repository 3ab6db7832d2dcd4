"""The pane that browses the folders of the backup in view."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from app.domain.backup import Backup, Entry, ListingOptions, SortKey
from app.domain.paths import split
from app.service import BackupsView
from ui.gui.pages.restore.breadcrumb import Breadcrumb
from ui.gui.pages.restore.chosen_files import NOTHING, ChosenFiles
from ui.gui.pages.restore.entries import entry_columns, entry_display
from ui.gui.pages.restore.grid_pane import GridPane
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.rows import PAGE, RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import Tone, icon
from ui.gui.widgets.buttons import icon_button
from ui.gui.widgets.labels import plain_tooltip
from ui.gui.widgets.layout import row
from ui.text.translate import _

_SORT_KEYS = (SortKey.NAME, SortKey.SIZE, SortKey.MODIFIED)


@dataclass(frozen=True)
class _Opened:
    top: bytes
    path: bytes
    entry: Entry | None
    """None where this backup lacks the folder."""
    rows: Rows[Entry]


class FolderPane(GridPane):
    def __init__(self, selection: BackupSelection):
        columns = entry_columns(_("Modified"), selection.bridge.service.now())
        super().__init__(selection, _("Files in the backup"), "folder-open", columns)
        self.folder: bytes | None = None
        """None is the top of whichever backup is in view."""
        self._opened: _Opened | None = None
        self._options = ListingOptions(show_deleted=True)
        self.breadcrumb = Breadcrumb()
        self.show_deleted = QCheckBox(_("Show deleted"))
        self.show_deleted.setChecked(self._options.show_deleted)
        self.view_button = icon_button("layout-grid", _("Show as a grid"), self._toggle_grid)
        top = row(self.breadcrumb, self.show_deleted, self.view_button, grow=self.breadcrumb)
        self.body.insertLayout(0, top)
        shortcut(self, _("Grid or list"), ["Ctrl+G"], self._toggle_grid)
        self.breadcrumb.opened.connect(self._open_above)
        self.show_deleted.toggled.connect(self._set_show_deleted)
        header = self.table.horizontalHeader()
        header.setSectionsClickable(True)
        header.sectionClicked.connect(self.sort_by)
        shortcut(self, _("Folder above"), ["Backspace", "Alt+Up"], self.breadcrumb.go_up)
        titles = (_("Sort by name"), _("Sort by size"), _("Sort by date"))
        for number, title in enumerate(titles):
            shortcut(self.table, title, [], partial(self.sort_by, number))
        self._mark_order()

    def open(self, folder: bytes | None, *selected: bytes) -> None:
        self.folder = folder
        self.start_over(*selected)
        self.reload()

    def sort_by(self, column: int) -> None:
        """Sorting by the same column again reverses the order. Sizes and dates start descending."""
        key, before = _SORT_KEYS[column], self._options
        descending = not before.descending if key is before.sort else key is not SortKey.NAME
        self._options = replace(before, sort=key, descending=descending)
        self._mark_order()
        self.table.scrollToTop()
        self.reload()

    def display(self, item: Entry) -> RowDisplay:
        return entry_display(item, self.selection.bridge.service.now())

    def load(self, backup: Backup) -> None:
        view, pages = self.selection.view, self.pages_in_view()
        work = partial(_read, view, backup, self.folder, self._options, pages)
        self.query(work, self._show, self.selection.fail)

    def clear(self) -> None:
        self._opened = None
        super().clear()

    def choice(self) -> ChosenFiles:
        selected = super().choice()
        if selected.count:
            return selected
        entry = self._opened and self._opened.entry
        return replace(ChosenFiles.of(entry), whole_folder=True) if entry else NOTHING

    def _show(self, opened: _Opened) -> None:
        self._opened = opened
        self.breadcrumb.show_folder(opened.top, opened.path)
        if opened.entry:
            self.empty.say(_("This folder is empty"), _("It held nothing at this backup."))
        else:
            self.empty.say(
                _("This folder is not in this backup"),
                _("Move along the timeline to find it, or go to the folder above."),
            )
        self.show_rows(opened.rows, lambda entry: entry)

    def _open_above(self, folder: bytes) -> None:
        came_from = self._opened.path if self._opened else folder
        self.open(folder, *([came_from] if split(came_from)[0] == folder else []))
        self.table.setFocus(Qt.FocusReason.OtherFocusReason)

    def _toggle_grid(self) -> None:
        self.table.set_grid(is_grid := not self.table.is_grid)
        name = _("Show as a list") if is_grid else _("Show as a grid")
        self.view_button.setIcon(icon("list" if is_grid else "layout-grid", Tone.MUTED))
        self.view_button.setAccessibleName(name)
        self.view_button.setToolTip(plain_tooltip(name))

    def _set_show_deleted(self, shown: bool) -> None:
        self._options = replace(self._options, show_deleted=shown)
        self.reload()

    def _mark_order(self) -> None:
        column = _SORT_KEYS.index(self._options.sort)
        self.table.rows_model.mark_order(column, self._options.descending)


def _read(
    view: BackupsView,
    backup: Backup,
    folder: bytes | None,
    options: ListingOptions,
    pages: list[int],
) -> _Opened:
    top = view.top(backup)
    path = folder or top

    def fetch(offset: int, limit: int) -> Iterator[Entry]:
        return view.entries(backup, path, replace(options, offset=offset, limit=limit))

    near = replace(options, offset=pages[0] * PAGE, limit=len(pages) * PAGE)
    listing = view.listing(backup, path, near)
    rows = Rows.paged(listing.total, pages[0], listing.entries, fetch)
    return _Opened(top, path, view.entry(backup, path), rows)
