"""The panes for search results and recently deleted files, which span folders and backups."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent

from app.domain.backup import Backup, Entry
from app.domain.file_kinds import FileKind
from app.domain.search import NO_FILTER, SEARCHABLE_KINDS, SearchFilter
from ui.gui.pages.restore.disk_pane import UNANSWERED, DiskPane, Disks
from ui.gui.pages.restore.entries import entry_columns, entry_display
from ui.gui.pages.restore.filters import MenuChip, PeriodChip
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.rows import RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.widgets.labels import ElidedLabel, hint
from ui.gui.widgets.layout import STRETCH, panel, row
from ui.text import formats
from ui.text.translate import _, ngettext

if TYPE_CHECKING:
    from app.service import Whereabouts

MAX_FOUND = 1_000
_KINDS = {
    FileKind.DOCUMENT: _("Documents"),
    FileKind.PICTURE: _("Pictures"),
    FileKind.VIDEO: _("Videos"),
    FileKind.SOUND: _("Music and sound"),
    FileKind.ARCHIVE: _("Compressed files"),
    FileKind.CODE: _("Code"),
    FileKind.FOLDER: _("Folders"),
}


class _FlatPane(DiskPane[Entry]):
    def __init__(self, selection: BackupSelection, name: str, icon_name: str, last_title: str):
        columns = entry_columns(last_title, selection.bridge.service.now())
        super().__init__(selection, name, icon_name, columns, lines=2)
        self.summary = ElidedLabel(bold=True)
        self.summary.setContentsMargins(6, 5, 6, 5)
        self.body.insertWidget(0, self.summary)
        shortcut(self.table, _("Go to its folder"), ["Alt+Up"], self.reveal_selected)

    def display(self, item: Entry) -> RowDisplay:
        return entry_display(item, self.selection.bridge.service.now(), with_folder=True)

    def _list(self, entries: list[Entry]) -> None:
        self.show_rows(Rows.of(entries[:MAX_FOUND]), lambda entry: entry)


class SearchPane(_FlatPane):
    """The browser lays out `filters`."""

    def __init__(self, selection: BackupSelection):
        super().__init__(selection, _("Search results"), "search", _("Modified"))
        self.text = ""
        kinds = [(_KINDS[kind], kind) for kind in SEARCHABLE_KINDS]
        self.kind = MenuChip[FileKind | None](_("Kind"), [(_("Any kind"), None), *kinds])
        self.modified = PeriodChip(selection.bridge.service.now)
        self.filters = panel(row(self.kind, self.modified, STRETCH, spacing=6))
        for chip in (self.kind, self.modified):
            chip.changed.connect(self._narrow)

    def reset_filters(self) -> None:
        self.kind.reset()
        self.modified.reset()

    def load(self, backup: Backup) -> None:
        text, only = self.text, SearchFilter(self.kind.value, self.modified.value)
        search = partial(self.selection.view.search, text, MAX_FOUND + 1, only)
        self.ask(lambda whereabouts: whereabouts.of(search()), partial(self._show, text, only))

    def _narrow(self) -> None:
        if self.text.strip():
            self.start_over()
            self.reload()

    def _show(self, text: str, only: SearchFilter, found: list[Entry], _disks: Disks) -> None:
        if len(found) > MAX_FOUND:
            summary = _("The first {count} results. Type more to narrow them.")
        else:
            summary = ngettext(
                "{count} result in all backups", "{count} results in all backups", len(found)
            )
        self.summary.setText(summary.format(count=formats.count(MAX_FOUND)))
        title = _("No name matches “{text}”").format(text=formats.text(text[:40]))
        if only != NO_FILTER:
            advice = _("The filters above may hide it.")
            self.empty.say(title, advice, (_("Clear the filters"), self.reset_filters))
        elif self.selection.indexing:
            self.empty.say(title, _("Older backups are still being read, so it may yet turn up."))
        elif "*" in text:
            self.empty.say(title, _("With *, the whole name must fit, as in *.pdf or *tax*."))
        else:
            advice = _("Try a shorter part of the name. Case and accents do not matter.")
            self.empty.say(title, advice)
        self._list(found)


class DeletedPane(_FlatPane):
    def __init__(self, selection: BackupSelection):
        super().__init__(selection, _("Recently deleted"), "trash-2", _("When"))
        self._shown: tuple[list[Entry], Disks] | None = None
        self.note = hint()
        self.note.setContentsMargins(6, 0, 6, 2)
        self.body.insertWidget(1, self.note)
        self.note.hide()
        self.empty.say(
            _("Nothing has been deleted"),
            _("When you delete a file that a backup holds, it is listed here."),
        )

    def display(self, item: Entry) -> RowDisplay:
        now = self.selection.bridge.service.now()
        when = formats.day(item.deleted, now) if item.deleted else _("Recently")
        return replace(super().display(item), brief=when, faded=False)

    def load(self, backup: Backup) -> None:
        self.ask(_deleted, self._show)

    def event(self, event: QEvent) -> bool:
        # Files are deleted in other windows, so coming back to this one is the time to look.
        if event.type() == QEvent.Type.WindowActivate and self.isVisible():
            self.look_again()
        return super().event(event)

    def look_again(self) -> None:
        def show(found: list[Entry], disks: Disks) -> None:
            if self._loading or (found, disks) != self._shown:
                self._show(found, disks)

        if self.selection.backup:
            self.ask(_deleted, show)

    def _show(self, found: list[Entry], disks: Disks) -> None:
        self._shown = found, disks
        if len(found) > MAX_FOUND:
            summary = _("The last {count} deletions. Search finds older ones.")
        else:
            summary = _("From any folder, newest first; hidden files last")
        self.summary.setText(summary.format(count=formats.count(MAX_FOUND)))
        self.note.say(UNANSWERED.get(disks, ""))
        self._list(found)
        self.empty.setVisible(not found and disks is Disks.ANSWERED)


def _deleted(whereabouts: "Whereabouts") -> list[Entry]:
    return whereabouts.recently_deleted(MAX_FOUND + 1)
