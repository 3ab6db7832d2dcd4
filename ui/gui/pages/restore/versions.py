"""The side card: a preview of the selected file, what is known of it, and its versions."""

import stat
from functools import partial

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QAbstractItemView, QSizePolicy, QStackedWidget

from app.domain.backup import Entry
from app.domain.errors import Problem
from app.domain.paths import split
from app.domain.viewing import Format, Request
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.pages.restore import file_facts
from ui.gui.pages.restore.chosen_version import ChosenVersion
from ui.gui.pages.restore.entries import modified, size_column
from ui.gui.pages.restore.preview import Preview
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.table import RowsTable
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.labels import SMALL, ElidedLabel, Label, hint
from ui.gui.widgets.layout import STRETCH, Card, column, divider, panel, row
from ui.text import formats
from ui.text.translate import _

_PHOTO_SHAPE = 0.75
_CELL_PADDING = 12
_HEIGHT_FOR_EACH_VERSION = 150
"""The table gets a row for so many pixels of the card's height. The preview has the rest."""


class VersionsCard(Card):
    large_view_wanted = Signal()
    changes_wanted = Signal()

    def __init__(self, chosen: ChosenVersion):
        super().__init__()
        self._chosen, self._selection = chosen, chosen.selection
        self._listed: tuple[Entry, ...] = ()
        self._filling = False
        self.preview = Preview(chosen.selection, _("Preview"))
        self.name = ElidedLabel(bold=True, scale=1.08)
        self.place, self.history = (ElidedLabel(tone=Tone.MUTED, scale=SMALL) for _line in range(2))
        columns = [ColumnSpec(_("Modified")), size_column()]
        self.table: RowsTable[Entry] = RowsTable(_("Versions"), columns, self._display)
        self.table.horizontalHeader().hide()
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.open_button = link_button(_("Open a copy"), self.open_shown)
        self.changes_button = link_button(_("What changed?"), self.changes_wanted.emit)
        self.changes_button.setAccessibleDescription(
            _("How the current file differs from this version")
        )
        self.empty = EmptyState("history")
        facts = column(self.name, self.place, self.history, spacing=1)
        title = Label(_("Versions"), Tone.MUTED, bold=True, scale=SMALL)
        links = row(self.open_button, STRETCH, self.changes_button, spacing=0)
        keys = hint(formats.phrases((_("Space for a large view"), _("drag it anywhere"))))
        parts = (self.preview, facts, divider(), title, self.table, links, keys)
        layout = column(*parts, spacing=6, grow=self.table)
        layout.setStretchFactor(self.preview, 1_000)
        self.table.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._file = panel(layout)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self._file)
        self.body.setContentsMargins(12, 12, 12, 10)
        self.body.addWidget(self._stack)
        self.table.selectionModel().selectionChanged.connect(self._picked)
        self.table.horizontalHeader().sectionResized.connect(lambda: self.table.rows_model.redraw())
        self.table.opened.connect(self.open_copy)
        self.preview.changed.connect(self._show_history)
        self.preview.installEventFilter(self)
        chosen.changed.connect(self._show)

    def open_shown(self) -> None:
        if self._chosen.entry:
            self.open_copy(self._chosen.entry)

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

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.MouseButtonDblClick:
            self.large_view_wanted.emit()
        return False

    def resizeEvent(self, event: QEvent) -> None:
        self._share_height()

    def _share_height(self) -> None:
        """A text takes all that it can get. A photo would only float in it."""
        rows = max(2, self.height() // _HEIGHT_FOR_EACH_VERSION)
        self.table.setMinimumHeight(rows * self.table.verticalHeader().defaultSectionSize())
        entry = self._chosen.entry
        is_photo = entry and Request(entry).format is Format.PICTURE
        most = round(self.width() * _PHOTO_SHAPE) if is_photo else self.height()
        self.preview.setMaximumHeight(max(most, self.preview.minimumHeight()))

    def _set_opening(self, opening: bool) -> None:
        self.open_button.setEnabled(not opening)
        self.open_button.setText(_("Opening…") if opening else _("Open a copy"))

    def _display(self, version: Entry) -> RowDisplay:
        now = self._selection.bridge.service.now()
        day, moment = modified(version, now, formats.day), modified(version, now)
        at = self._listed.index(version)
        days = [modified(one, now, formats.day) for one in self._listed[max(at - 1, 0) : at + 2]]
        room = self.table.columnWidth(0) - _CELL_PADDING
        # In a narrow card, the time goes first, unless it is all that tells two versions apart.
        is_brief = self.fontMetrics().horizontalAdvance(moment) > room and days.count(day) == 1
        return RowDisplay((day if is_brief else moment, formats.size(version.size)))

    def _show(self) -> None:
        entry, found, position = self._chosen.entry, self._chosen.found, self._chosen.position
        if entry is None:
            self._show_no_file(is_folder=found.listed is not None)
            return
        self.name.setText(formats.name(split(entry.path)[1]))
        self.place.setText(file_facts.place_and_size(entry))
        self._filling = True
        if found.versions != self._listed:
            self._listed = found.versions
            self.table.rows_model.show(Rows.of(found.versions))
        self.table.select_spans([] if position is None else [range(position, position + 1)])
        self.table.scrollTo(self.table.currentIndex())
        self._filling = False
        for link in (self.open_button, self.changes_button):
            link.setVisible(stat.S_ISREG(entry.mode))
        self._stack.setCurrentWidget(self._file)
        self._share_height()
        self.preview.show_file(entry)
        self._show_history()

    def _show_history(self) -> None:
        if listed := self._chosen.found.listed:
            now = self._selection.bridge.service.now()
            self.history.setText(file_facts.history(listed, self.preview.content, now))

    def _show_no_file(self, is_folder: bool) -> None:
        self.preview.say("")
        if is_folder:
            advice = _("Open it with Enter or a double click, or restore all of it.")
            self.empty.say(_("A folder"), advice)
        else:
            self.empty.say(
                _("Versions and preview"), _("Select one file to see each version of it.")
            )
        self._stack.setCurrentWidget(self.empty)

    def _picked(self) -> None:
        if not self._filling and (spans := self.table.spans()):
            self._chosen.pick(spans[0].start)
