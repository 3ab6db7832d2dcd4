"""The selected file: a preview, its distinct versions, and a copy to open."""

import stat
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QAbstractItemView, QStackedWidget

from app.domain.backup import Backup, Entry
from app.domain.errors import Problem
from app.domain.paths import split
from app.service import BackupsView
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.entries import modified, size_column
from ui.gui.pages.restore.preview import Preview
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.table import RowsTable
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.labels import ElidedLabel, Label
from ui.gui.widgets.layout import STRETCH, Card, column, panel, row
from ui.text import formats
from ui.text.translate import _, ngettext


class VersionsCard(Card):
    files_chosen = Signal(object)
    """With the ChosenFiles, when the user picks a version."""

    def __init__(self, selection: BackupSelection):
        super().__init__()
        self._selection = selection
        self._query = selection.bridge.latest(self)
        self._entry: Entry | None = None
        self._picked_at: Backup | None = None
        """The backup in view when the user picked the version that is shown."""
        self._filling = False
        self._comparing = False
        self.preview = Preview(selection, _("Preview"))
        self.name = ElidedLabel(bold=True)
        self.count = Label(tone=Tone.MUTED)
        columns = [ColumnSpec(_("Modified")), size_column()]
        self.table: RowsTable[Entry] = RowsTable(_("Versions"), columns, self._display)
        self.table.horizontalHeader().hide()
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.open_button = link_button(_("Open a copy"), self.open_shown)
        self.changes_button = link_button("", self._toggle_changes)
        self.empty = EmptyState("history")
        title = row(self.name, self.count, grow=self.name)
        links = row(self.open_button, STRETCH, self.changes_button, spacing=0)
        layout = column(self.preview, title, self.table, links, spacing=6)
        layout.setStretchFactor(self.preview, 1)
        layout.setStretchFactor(self.table, 1)
        self._file = panel(layout)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self._file)
        self.body.setContentsMargins(10, 10, 10, 6)
        self.body.addWidget(self._stack)
        self.table.selectionModel().selectionChanged.connect(self._picked)
        self.table.opened.connect(self.open_copy)

    def show_choice(self, choice: ChosenFiles) -> None:
        if choice.count == 1 and not choice.whole_folder:
            self._query(
                partial(_read, self._selection.view, choice), self._show, self._selection.fail
            )
        else:
            self._query.cancel()
            self._show_no_file(
                _("Versions and preview"), _("Select one file to see each version of it.")
            )

    def open_shown(self) -> None:
        if self._entry:
            self.open_copy(self._entry)

    def open_copy(self, entry: Entry) -> None:
        selection, bridge = self._selection, self._selection.bridge
        if not stat.S_ISREG(entry.mode) or not self.open_button.isEnabled():
            return
        plan, repository_id = selection.plan, selection.repository_id

        def failed(problem: Problem) -> None:
            self._set_opening(False)
            offer_fix(self, bridge, plan, repository_id, problem, partial(self.open_copy, entry))

        self._set_opening(True)
        job = bridge.service.restores.open_copy(plan, repository_id, entry)
        bridge.watch(self, job, lambda _path: self._set_opening(False), failed)

    def _set_opening(self, opening: bool) -> None:
        self.open_button.setEnabled(not opening)
        self.open_button.setText(_("Opening…") if opening else _("Open a copy"))

    def _display(self, version: Entry) -> RowDisplay:
        now = self._selection.bridge.service.now()
        return RowDisplay((modified(version, now), formats.size(version.size)))

    def _show(self, found: tuple[Entry | None, list[Entry]]) -> None:
        entry, versions = found
        if entry is None or stat.S_ISDIR(entry.mode):
            self._show_no_file(
                _("A folder"), _("Open it with Enter or a double click, or restore all of it.")
            )
            return
        if self._entry is None or entry.path != self._entry.path:
            self._comparing, self._picked_at = False, None
        elif self._picked_at != self._selection.backup:
            self._picked_at = None
        elif _position(self._entry, versions) is not None:
            # The list was only read again, which must not change what Restore brings back.
            entry = self._entry
        self.name.setText(formats.name(split(entry.path)[1]))
        self.count.setText(ngettext("{count} version", "{count} versions", len(versions)))
        position = _position(entry, versions)
        self._filling = True
        self.table.rows_model.show(Rows.of(versions))
        self.table.select_spans([] if position is None else [range(position, position + 1)])
        self._filling = False
        self._stack.setCurrentWidget(self._file)
        shown = entry if position is None else versions[position]
        self._show_version(shown)
        if self._picked_at:
            self.files_chosen.emit(ChosenFiles.of(shown))

    def _show_no_file(self, title: str, text: str) -> None:
        self._entry = None
        self.preview.say("")
        self.empty.say(title, text)
        self._stack.setCurrentWidget(self.empty)

    def _show_version(self, entry: Entry) -> None:
        self._entry = entry
        is_file = stat.S_ISREG(entry.mode)
        self.open_button.setVisible(is_file)
        self.changes_button.setVisible(is_file)
        self.changes_button.setText(_("Preview") if self._comparing else _("What changed?"))
        about = _("The lines in which the current file differs from this version")
        self.changes_button.setAccessibleDescription("" if self._comparing else about)
        if self._comparing:
            self.preview.show_changes(entry, None)
        else:
            self.preview.show_file(entry)

    def _toggle_changes(self) -> None:
        self._comparing = not self._comparing
        if self._entry:
            self._show_version(self._entry)

    def _picked(self) -> None:
        spans = self.table.spans()
        if self._filling or not spans:
            return
        if version := self.table.rows_model.rows.loaded_item(spans[0].start):
            self._picked_at = self._selection.backup
            self._show_version(version)
            self.files_chosen.emit(ChosenFiles.of(version))


def _read(view: BackupsView, choice: ChosenFiles) -> tuple[Entry | None, list[Entry]]:
    entry = next(iter(choice.entries()), None)
    if entry is None or stat.S_ISDIR(entry.mode):
        return entry, []
    return entry, view.versions(entry.path)


def _position(entry: Entry, versions: list[Entry]) -> int | None:
    """The row of the entry's version. A version names the last backup that holds it."""
    fitting = [
        at
        for at, version in enumerate(versions)
        if version.size == entry.size and version.backup.time >= entry.backup.time
    ]
    return max(fitting, key=lambda at: (versions[at].mtime_ns == entry.mtime_ns, at), default=None)
