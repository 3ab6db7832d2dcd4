"""The panes for search results and recently deleted files, which span folders and backups."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from app.domain.backup import Backup, Entry
from ui.gui.pages.restore.entries import entry_columns, entry_display
from ui.gui.pages.restore.pane import Pane, shortcut
from ui.gui.pages.restore.rows import RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.widgets.labels import ElidedLabel
from ui.text import formats
from ui.text.translate import _, ngettext

MAX_FOUND = 1_000


class _FlatPane(Pane[Entry]):
    def __init__(self, selection: BackupSelection, name: str, icon_name: str, last_title: str):
        columns = entry_columns(last_title, selection.bridge.service.now())
        super().__init__(selection, name, icon_name, columns, lines=2)
        self.summary = ElidedLabel(bold=True)
        self.summary.setContentsMargins(6, 5, 6, 5)
        self.body.insertWidget(0, self.summary)
        shortcut(self.table, _("Go to its folder"), ["Alt+Up"], self.reveal_selected)

    def display(self, item: Entry) -> RowDisplay:
        return entry_display(item, self.selection.bridge.service.now(), with_folder=True)

    def _list(self, find: Callable[[int], list[Entry]], summarise: Callable[[int], None]) -> None:
        def show(entries: list[Entry]) -> None:
            summarise(len(entries))
            self.show_rows(Rows.of(entries[:MAX_FOUND]), lambda entry: entry)

        self.query(partial(find, MAX_FOUND + 1), show, self.selection.fail)


class SearchPane(_FlatPane):
    def __init__(self, selection: BackupSelection):
        super().__init__(selection, _("Search results"), "search", _("Modified"))
        self.text = ""

    def load(self, backup: Backup) -> None:
        self._list(
            partial(self.selection.view.search, self.text), partial(self._summarise, self.text)
        )

    def _summarise(self, text: str, found: int) -> None:
        if found > MAX_FOUND:
            summary = _("The first {count} results. Type more to narrow them.")
        else:
            summary = ngettext(
                "{count} result in all backups", "{count} results in all backups", found
            )
        self.summary.setText(summary.format(count=formats.count(MAX_FOUND)))
        self.empty.say(
            _("No name contains “{text}”").format(text=formats.text(text[:40])),
            _("Older backups are still being read, so it may yet turn up.")
            if self.selection.indexing
            else _("Try a shorter part of the name. Case and accents do not matter."),
        )


class DeletedPane(_FlatPane):
    def __init__(self, selection: BackupSelection):
        super().__init__(selection, _("Recently deleted"), "trash-2", _("When"))
        self.empty.say(
            _("Nothing has been deleted"),
            _(
                "A file that you delete is listed here after the next backup. "
                "Until then, search finds it."
            ),
        )

    def display(self, item: Entry) -> RowDisplay:
        return replace(super().display(item), faded=False)

    def load(self, backup: Backup) -> None:
        self._list(self.selection.view.recently_deleted, self._summarise)

    def _summarise(self, found: int) -> None:
        if found > MAX_FOUND:
            summary = _("The last {count} deletions. Search finds older ones.")
        else:
            summary = _("From any folder, newest first; hidden files last")
        self.summary.setText(summary.format(count=formats.count(MAX_FOUND)))
