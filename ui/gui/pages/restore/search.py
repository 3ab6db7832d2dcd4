"""Lists that cross folders and backups: what a search found, and what was deleted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from app.domain.backup import Backup, Entry
from ui.gui.pages.restore.entries import entry_columns, entry_look
from ui.gui.pages.restore.pane import Pane, shortcut
from ui.gui.pages.restore.rows import Look, Rows
from ui.gui.pages.restore.selection import Shelf
from ui.gui.widgets.labels import ElidedLabel
from ui.text import formats
from ui.text.translate import _, ngettext

MAX_FOUND = 1_000


class _AcrossFolders(Pane[Entry]):
    def __init__(self, shelf: Shelf, name: str, icon_name: str, last_title: str):
        columns = entry_columns(last_title, shelf.bridge.service.now())
        super().__init__(shelf, name, icon_name, columns, lines=2)
        self.summary = ElidedLabel(bold=True)
        self.summary.setContentsMargins(6, 5, 6, 5)
        self.body.insertWidget(0, self.summary)
        shortcut(self.table, _("Go to its folder"), ["Alt+Up"], self.reveal_selected)

    def look(self, item: Entry) -> Look:
        return entry_look(item, self.shelf.bridge.service.now(), with_folder=True)

    def _list(self, find: Callable[[int], list[Entry]], word: Callable[[int], None]) -> None:
        def show(entries: list[Entry]) -> None:
            word(len(entries))
            self.show_rows(Rows.of(entries[:MAX_FOUND]), lambda entry: entry)

        self.ask(partial(find, MAX_FOUND + 1), show, self.shelf.fail)


class SearchPane(_AcrossFolders):
    def __init__(self, shelf: Shelf):
        super().__init__(shelf, _("Search results"), "search", _("Modified"))
        self.text = ""

    def load(self, backup: Backup) -> None:
        self._list(partial(self.shelf.view.search, self.text), partial(self._word, self.text))

    def _word(self, text: str, found: int) -> None:
        if found > MAX_FOUND:
            summary = _("The first {count} results. Type more to narrow them.")
        else:
            summary = ngettext(
                "{count} result in all backups", "{count} results in all backups", found
            )
        self.summary.setText(summary.format(count=formats.count(min(found, MAX_FOUND))))
        self.empty.say(
            _("No name contains “{text}”").format(text=formats.text(text[:40])),
            _("Older backups are still being read, so it may yet turn up.")
            if self.shelf.indexing
            else _("Try a shorter part of the name. Case and accents do not matter."),
        )


class DeletedPane(_AcrossFolders):
    def __init__(self, shelf: Shelf):
        super().__init__(shelf, _("Recently deleted"), "trash-2", _("When"))
        self.empty.say(
            _("Nothing has been deleted"),
            _(
                "A file that you delete is listed here after the next backup. "
                "Until then, search finds it."
            ),
        )

    def look(self, item: Entry) -> Look:
        return replace(super().look(item), faded=False)

    def load(self, backup: Backup) -> None:
        self._list(self.shelf.view.recently_deleted, self._word)

    def _word(self, found: int) -> None:
        if found > MAX_FOUND:
            summary = _("The last {count} deletions. Search finds older ones.")
        else:
            summary = _("From any folder, newest first; hidden files last")
        self.summary.setText(summary.format(count=formats.count(MAX_FOUND)))
