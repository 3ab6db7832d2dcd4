"""The pane that browses the folders of the backup in view."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from app.domain.backup import Backup, Entry, ListingOptions, SortKey
from app.domain.paths import split
from app.service import BackupsView
from ui.gui.pages.restore.breadcrumb import Breadcrumb, folder_name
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
from ui.text import formats
from ui.text.translate import _

if TYPE_CHECKING:
    from app.service import Whereabouts

_SORT_KEYS = (SortKey.NAME, SortKey.SIZE, SortKey.MODIFIED)
_SOURCE_ORDER: dict[SortKey, Callable[[Entry], Any]] = {
    SortKey.NAME: lambda one: (formats.path(one.path) != "~", folder_name(one.path).casefold()),
    SortKey.SIZE: lambda one: one.size,
    SortKey.MODIFIED: lambda one: one.mtime_ns,
}


@dataclass(frozen=True)
class _Opened:
    top: bytes
    path: bytes
    entry: Entry | None
    """None where this backup lacks the folder."""
    rows: Rows[Entry]
    sources: tuple[bytes, ...]
    lists_sources: bool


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
        toggle = shortcut(self, _("Grid or list"), ["Ctrl+G"], self._toggle_grid)
        toggle.setShortcutContext(Qt.ShortcutContext.WindowShortcut)  # From the search box too.
        self.breadcrumb.opened.connect(self._open_above)
        self.show_deleted.toggled.connect(self._set_show_deleted)
        header = self.table.horizontalHeader()
        header.setSectionsClickable(True)
        header.sectionClicked.connect(self.sort_by)
        shortcut(self, _("Folder above"), ["Backspace", "Alt+Up"], self.breadcrumb.go_up)
        shortcut(self.table, "", [], lambda: None).setSeparator(True)
        titles = (_("Sort by name"), _("Sort by size"), _("Sort by date"))
        for number, title in enumerate(titles):
            shortcut(self.table, title, [], partial(self.sort_by, number))
        self._mark_order()

    def open(self, folder: bytes | None, *selected: bytes) -> None:
        self.folder = folder
        self.start_over(*selected)
        self.reload()

    def turn_to(self, folder: bytes, *selected: bytes) -> None:
        """Shows nothing until the next reload, which opens that folder."""
        self.clear()
        self.folder = folder
        self.start_over(*selected)

    def sort_by(self, column: int) -> None:
        """Sorting by the same column again reverses the order. Sizes and dates start descending."""
        key, before = _SORT_KEYS[column], self._options
        descending = not before.descending if key is before.sort else key is not SortKey.NAME
        self._options = replace(before, sort=key, descending=descending)
        self._mark_order()
        self.table.scrollToTop()
        self.reload()

    def display(self, item: Entry) -> RowDisplay:
        shown = entry_display(item, self.selection.bridge.service.now())
        if not (self._opened and self._opened.lists_sources):
            return shown
        above = split(item.path)[0]
        is_plain = above == self._opened.top or formats.path(item.path) == "~"
        note = shown.note or ("" if is_plain else formats.place(above))
        return replace(shown, cells=(folder_name(item.path), *shown.cells[1:]), note=note)

    def load(self, backup: Backup) -> None:
        view, pages = self.selection.view, self.pages_in_view()
        work = partial(_read, view, backup, self.folder, self._options, pages)
        self.ask(work, lambda opened, _disks: self._show(opened))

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
        self.breadcrumb.show_folder(opened.top, opened.path, opened.sources)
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
        is_next = self.breadcrumb.above(came_from) == folder
        self.open(folder, *([came_from] if is_next else []))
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
    whereabouts: "Whereabouts",
) -> _Opened:
    top = view.top(backup)
    path = folder or top
    sources = view.sources(backup, with_earlier=options.show_deleted)
    paths = tuple(source.path for source in sources)

    def judged(entries: Iterable[Entry]) -> list[Entry]:
        return whereabouts.of(entries, backup) if options.show_deleted else list(entries)

    def fetch(offset: int, limit: int) -> Iterable[Entry]:
        entries = listed.entries(offset, limit)
        # More than a page is asked for only to be restored or added up, never to be shown.
        return judged(entries) if limit <= PAGE else entries

    if backup.only_leads_to_sources(path):
        top = top if backup.only_leads_to_sources(top) else b"/"
        sources.sort(key=_SOURCE_ORDER[options.sort], reverse=options.descending)
        return _Opened(top, top, view.entry(backup, top), Rows.of(judged(sources)), paths, True)
    listed = view.pages(backup, path, options)
    near = listed.listing(pages[0] * PAGE, len(pages) * PAGE)
    rows = Rows.paged(near.total, pages[0], judged(near.entries), fetch)
    return _Opened(top, path, view.entry(backup, path), rows, paths, False)
