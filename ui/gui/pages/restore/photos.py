"""The pane of all photos in all backups, by month."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent

from app.domain.backup import Backup, Entry, Presence
from app.domain.paths import split
from app.domain.photos import PhotoFilter, main_folders, months
from ui.gui.pages.restore.disk_pane import UNANSWERED, Disks
from ui.gui.pages.restore.entries import entry_columns, entry_display
from ui.gui.pages.restore.filters import Chip, MenuChip, PeriodChip
from ui.gui.pages.restore.grid_pane import GridPane
from ui.gui.pages.restore.pane import shortcut
from ui.gui.pages.restore.rows import RowDisplay, Rows
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.pages.restore.tile_layout import Section
from ui.gui.widgets.layout import STRETCH, panel, row
from ui.text import formats
from ui.text.translate import _, ngettext

if TYPE_CHECKING:
    from app.service import Whereabouts

_FOLDERS_OFFERED = 15


@dataclass(frozen=True)
class _Narrowed:
    photos: list[Entry]
    sections: list[Section]
    folders: list[bytes]
    wanted: PhotoFilter


class PhotosPane(GridPane):
    has_captions = False

    def __init__(self, selection: BackupSelection):
        now = selection.bridge.service.now
        super().__init__(selection, _("Photos"), "images", entry_columns(_("Modified"), now()))
        self._shown: list[Entry] = []
        self.table.set_grid(True)
        self.everything, self.deleted_only = Chip(_("All")), Chip(_("Deleted only"))
        self.folder = MenuChip(_("Folder"), [(_("Any folder"), b"/")])
        self.period = PeriodChip(now)
        chips = (self.everything, self.deleted_only, self.folder, self.period)
        self.filters = panel(row(*chips, STRETCH, spacing=6))
        """The browser lays it out."""
        self.everything.setChecked(True)
        for chip in (self.everything, self.deleted_only):
            chip.setAutoExclusive(True)
        for changed in (self.deleted_only.toggled, self.folder.changed, self.period.changed):
            changed.connect(self._narrow)
        selection.plan_switched.connect(self._show_all)
        shortcut(self.table, _("Go to its folder"), ["Alt+Up"], self.reveal_selected)
        shortcut(self.table, _("Only photos from its folder"), [], self._narrow_to_current)

    def display(self, item: Entry) -> RowDisplay:
        shown = entry_display(item, self.selection.bridge.service.now(), with_folder=True)
        return replace(shown, badge="") if self.deleted_only.isChecked() else shown

    def load(self, backup: Backup) -> None:
        wanted = PhotoFilter(self.deleted_only.isChecked(), self.folder.value, self.period.value)
        listed = cache(self.selection.view.photos)

        def all_judged(whereabouts: "Whereabouts") -> _Narrowed:
            return _narrowed(whereabouts.of(listed()), wanted)

        def absent_judged(whereabouts: "Whereabouts") -> _Narrowed:
            photos = listed()
            absent = whereabouts.of(one for one in photos if one.presence is not Presence.PRESENT)
            judged = {one.path: one for one in absent}
            return _narrowed([judged.get(one.path, one) for one in photos], wanted)

        def show_and_go_on(found: _Narrowed, disks: Disks) -> None:
            self._show(found, disks)
            self.ask(all_judged, self._show_if_other)

        # Looking for every photo on the disk takes longer than listing them, and adds only badges.
        if wanted.deleted_only:
            self.ask(all_judged, self._show)
        else:
            self.ask(absent_judged, show_and_go_on)

    def event(self, event: QEvent) -> bool:
        # Photos are deleted in other windows, so coming back to this one is the time to look.
        is_back = event.type() == QEvent.Type.WindowActivate
        if is_back and self.isVisible() and self.deleted_only.isChecked():
            self.reload()
        return super().event(event)

    def _narrow(self) -> None:
        self.start_over()
        self.reload()

    def _narrow_to_current(self) -> None:
        if photo := self.table.current():
            self.folder.choose(formats.place(folder := split(photo.path)[0]), folder)

    def _show_all(self) -> None:
        self.everything.setChecked(True)
        self.folder.reset()
        self.period.reset()

    def _show(self, found: _Narrowed, disks: Disks) -> None:
        offered = [(formats.place(folder), folder) for folder in found.folders]
        self.folder.choices = [self.folder.choices[0], *offered]
        self._explain_if_empty(found.wanted, disks)
        self.table.sections, self._shown = found.sections, found.photos
        self.show_rows(Rows.of(found.photos), lambda photo: photo)

    def _show_if_other(self, found: _Narrowed, disks: Disks) -> None:
        if found.photos != self._shown:
            self._show(found, disks)

    def _explain_if_empty(self, wanted: PhotoFilter, disks: Disks) -> None:
        show_all = (_("Show all photos"), self._show_all)
        if wanted == PhotoFilter():
            self.empty.say(_("No photos yet"), _("Photos from all backups appear here, by month."))
        elif wanted.deleted_only and disks is not Disks.ANSWERED:
            self.empty.say(_("None so far"), UNANSWERED[disks], show_all)
        elif wanted == PhotoFilter(deleted_only=True):
            self.empty.say(_("No photo has been deleted"), "", show_all)
        else:
            self.empty.say(_("No photo matches"), "", show_all)


def _narrowed(photos: list[Entry], wanted: PhotoFilter) -> _Narrowed:
    shown = wanted.apply(photos)
    sections = [Section(rows, _title(month, len(rows))) for month, rows in months(shown)]
    return _Narrowed(shown, sections, main_folders(photos, _FOLDERS_OFFERED), wanted)


def _title(month: date, count: int) -> str:
    title = ngettext("{month} · {count} photo", "{month} · {count} photos", count)
    return title.format(month=formats.month(month))
