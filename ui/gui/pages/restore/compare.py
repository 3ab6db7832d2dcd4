"""What differs between the backup in view and another, or today's disk."""

from functools import partial

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox

from app.domain.backup import Backup, Change, ChangeKind, Comparison, Entry
from app.domain.errors import Problem
from app.domain.events import Job
from app.domain.paths import split
from app.service import BackupsView
from ui.gui.pages.restore.chosen_version import Against
from ui.gui.pages.restore.disk_pane import DiskPane
from ui.gui.pages.restore.entries import move_note, place_line, size_column
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.preview import Preview
from ui.gui.pages.restore.rows import ColumnSpec, RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.widgets.labels import ElidedLabel, Label, hint
from ui.gui.widgets.layout import Card, add_to, row
from ui.text import formats
from ui.text.problems import describe
from ui.text.translate import _

MAX_CHANGES = 10_000
_BEFORE, _DISK = "before", "disk"
_KINDS = {
    ChangeKind.ADDED: ("file-plus", _("Added"), _("{count} added ({size})")),
    ChangeKind.CHANGED: ("file-pen", _("Changed"), _("{count} changed ({size})")),
    ChangeKind.REMOVED: ("file-minus", _("Deleted"), _("{count} deleted ({size})")),
    ChangeKind.MOVED: ("file-output", _("Moved"), _("{count} moved ({size})")),
    ChangeKind.EXCLUDED: ("eye-off", _("Excluded"), _("{count} excluded ({size})")),
    ChangeKind.UNREAD: ("file-question-mark", _("Not read"), _("{count} not read ({size})")),
}


class ComparePane(DiskPane[Change]):
    compares = True

    def __init__(self, selection: BackupSelection):
        longest = max((_("Added"), _("Changed"), _("Deleted"), _("Moved")), key=len)
        columns = [ColumnSpec(_("Name")), ColumnSpec(_("Change"), longest), size_column()]
        super().__init__(selection, _("Changes"), "git-compare-arrows", columns, lines=2)
        self.side = ChangedFileCard(selection)
        self._pair: tuple[Backup, Backup | None] | None = None
        """The older and the newer. None for the newer is today's disk."""
        self._disk_job: Job[Comparison] | None = None
        self._listed: list[Backup] | None = None
        self.wanted = ""
        """The name of the backup to compare with at the next load."""
        self.other = QComboBox()
        self.other.setAccessibleName(_("Compare with"))
        self.other.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.summary = hint()
        self.summary.setContentsMargins(6, 4, 6, 0)
        header = row(Label(_("Compare with"), bold=True), self.other, grow=self.other)
        header.setContentsMargins(6, 0, 0, 0)
        self.body.insertLayout(0, header)
        self.body.insertWidget(1, self.summary)
        self.other.activated.connect(self.reload)
        self.files_chosen.connect(self._show_side)
        shortcut(self.table, _("Go to its folder"), ["Alt+Up"], self.reveal_selected)

    def display(self, item: Change) -> RowDisplay:
        name, below = split(item.path)[1], place_line(item.path, item.moved_to)
        icon_name, label, _total = _KINDS[item.kind]
        size = formats.size((item.old_size if item.new_size is None else item.new_size) or 0)
        note = move_note(item.path, item.moved_to, with_folder=True)
        return RowDisplay((formats.name(name), label, size), icon_name, below, note=note)

    def load(self, backup: Backup) -> None:
        selection = self.selection
        self._stop_reading_disk()
        self._fill_choices(selection.backups)
        if wanted := [one.id for one in selection.backups if one.name == self.wanted]:
            self.other.setCurrentIndex(self.other.findData(wanted[0]))
            self.wanted = ""
        if self.other.currentData() == _DISK:
            self._say(_("Comparing…"), _("Looking through your current files."))
            job = self._disk_job = selection.bridge.service.browse.compare_with_disk(
                selection.plan, selection.repository_id, backup, MAX_CHANGES
            )
            self.query(
                job.wait, partial(self._show, selection.view, backup, None), self._disk_failed
            )
            return
        chosen = [one for one in selection.backups if one.id == self.other.currentData()]
        other = chosen[0] if chosen else selection.backups[max(0, selection.position - 1)]
        if other.id == backup.id:
            self._say(
                _("That is the backup in view") if chosen else _("This is the first backup"),
                _("Move along the timeline, or compare with something else."),
            )
            return
        old, new = sorted((other, backup), key=lambda one: one.time)
        show = partial(self._show, selection.view, old, new)
        self.ask(
            lambda whereabouts: whereabouts.compare(old, new, MAX_CHANGES),
            lambda found, _disks: show(found),
        )

    def against(self) -> Against | None:
        change = self.table.current()
        is_changed = change and change.kind is ChangeKind.CHANGED
        return Against(self._pair[1]) if is_changed and self._pair else None

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._stop_reading_disk()

    def _fill_choices(self, backups: list[Backup]) -> None:
        if backups == self._listed:
            return
        self._listed = backups
        chosen, now = self.other.currentData(), self.selection.bridge.service.now()
        self.other.clear()
        self.other.addItem(_("The backup before"), _BEFORE)
        self.other.addItem(_("Current files on this computer"), _DISK)
        for backup in reversed(backups):
            self.other.addItem(formats.moment(backup.time, now), backup.id)
        usual = 0 if len(backups) > 1 else 1
        self.other.setCurrentIndex(usual if chosen is None else max(0, self.other.findData(chosen)))

    def _say(self, title: str, text: str, retry: bool = False) -> None:
        self.clear()
        self.summary.say("")
        self.empty.say(title, text, (_("Try again"), self.reload) if retry else None)
        self.empty.show()

    def _show(self, view: BackupsView, old: Backup, new: Backup | None, found: Comparison) -> None:
        self._pair, self._disk_job = (old, new), None
        self.summary.say(self._summary(old, new, found))
        self.empty.say(_("No differences"), _("Both hold the same files, with the same contents."))

        def entry_of(change: Change) -> Entry | None:
            """Restoring a change brings back its older side, where there is one."""
            return view.entry(old, change.path) or (view.entry(new, change.path) if new else None)

        self.show_rows(Rows.of(found.changes), entry_of)

    def _summary(self, old: Backup, new: Backup | None, found: Comparison) -> str:
        now = self.selection.bridge.service.now()
        span = _("From {old} to {new}") if new else _("From {old} until now")
        lines = [
            span.format(
                old=formats.moment(old.time, now), new=new and formats.moment(new.time, now)
            ),
            formats.phrases(
                total.format(count=formats.count(count), size=formats.size(found.sizes[kind]))
                for kind, (_icon, _word, total) in _KINDS.items()
                if (count := found.counts.get(kind))
            ),
        ]
        if len(found.changes) < sum(found.counts.values()):
            first = _("The first {count} are listed.")
            lines.append(first.format(count=formats.count(len(found.changes))))
        return "\n".join(filter(None, lines))

    def _show_side(self) -> None:
        spans = self.table.spans()
        change = self.rows.loaded_item(spans[0].start) if sum(map(len, spans)) == 1 else None
        if change and self._pair:
            self.side.show_change(change, *self._pair)
        else:
            self.side.show_nothing()

    def _disk_failed(self, problem: Problem) -> None:
        self._say(_("That did not work"), describe(problem), retry=True)

    def _stop_reading_disk(self) -> None:
        if self._disk_job:
            self.query.cancel()
            self._disk_job.stop()
            self._disk_job = None


class ChangedFileCard(Card):
    def __init__(self, selection: BackupSelection):
        super().__init__()
        self._selection = selection
        self._query = selection.bridge.latest(self)
        self.name = ElidedLabel(bold=True)
        self.sizes = hint()
        self.preview = Preview(selection, _("What changed"))
        self.body.setContentsMargins(10, 10, 10, 10)
        self.body.setSpacing(4)
        add_to(self.body, self.name, self.sizes)
        self.body.addWidget(self.preview, 1)
        self.keys = hint()
        self.body.addWidget(self.keys)

    def show_nothing(self) -> None:
        self._query.cancel()
        self.name.say("")
        self.sizes.say("")
        self.keys.say("")
        self.preview.say(_("Select one file to see what changed in it."))

    def show_change(self, change: Change, old: Backup, new: Backup | None) -> None:
        view = self._selection.view
        self.name.say(formats.name(split(change.path)[1]))
        self.keys.say(_("Space for a large view"))
        self.sizes.say(
            _("From {old} to {new}").format(
                old=formats.size(change.old_size), new=formats.size(change.new_size)
            )
            if change.old_size is not None and change.new_size is not None
            else ""
        )

        def show(entries: tuple[Entry | None, Entry | None]) -> None:
            before, after = entries
            if before and change.kind is ChangeKind.CHANGED:
                self.preview.show_changes(before, after)
            elif stored := before or after:
                self.preview.show_file(stored)
            else:
                self.preview.say(_("This file is new, and not in this backup."))

        def find() -> tuple[Entry | None, Entry | None]:
            return view.entry(old, change.path), view.entry(new, change.path) if new else None

        self._query(find, show, self._selection.fail)
