"""The files and backups that damage affects."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from app.domain.damage import Damage, Harm, HarmedBackup, HarmedFiles
from app.domain.destination import Destination
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import heading
from ui.gui.widgets.layout import add_to
from ui.gui.widgets.table import Column, Table
from ui.text import checks, formats
from ui.text.translate import _

_WIDTH, _FILE_ROWS, _BACKUP_ROWS = 660, 6, 4


class _File(NamedTuple):
    path: bytes
    group: HarmedFiles


@dataclass(frozen=True)
class DamageSummary:
    """Prepared off the window's thread, since there may be very many files."""

    damage: Damage
    sentence: str
    files: list[_File]

    @classmethod
    def of(cls, damage: Damage) -> "DamageSummary":
        files = [_File(path, group) for group in damage.files for path in group.paths]
        files.sort(key=lambda file: file.path)
        return cls(damage, checks.damage_sentence(damage), files)


class DamageDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        destination: Destination,
        summary: DamageSummary,
        now: datetime,
        repair: Action,
    ) -> None:
        title = _("What the check of “{destination}” found")
        name, damage = formats.name(destination.name), summary.damage
        super().__init__(parent, title.format(destination=name), summary.sentence, _WIDTH)
        self._newest_first = damage.backups[::-1]
        self.files = Table[_File](
            _("Affected files"),
            [
                Column(_("File"), lambda file: formats.path(file.path), stretch=True),
                Column(_("State"), lambda file: checks.harm(file.group.harm)),
                Column(_("In"), lambda file: checks.backups(len(file.group.backups))),
            ],
        )
        self.backups = Table[HarmedBackup](
            _("Affected backups"),
            [
                Column(_("Backup"), lambda backup: formats.moment(backup.time, now)),
                Column(_("State"), checks.backup_state),
                Column(
                    _("Name"),
                    lambda backup: formats.text(backup.name),
                    stretch=True,
                    tone=lambda _backup: Tone.MUTED,
                ),
            ],
        )
        self._backups_heading = heading(_("Affected backups"))
        self.files.show_values(summary.files)
        self.backups.show_values(self._newest_first)
        if summary.files:
            self.body.addWidget(self.files)
            self.files.fit_height(_FILE_ROWS)
            self.files.selection_changed.connect(self._show_backups_of_file)
        if damage.backups:
            add_to(self.body, self._backups_heading, self.backups)
            self.backups.fit_height(_BACKUP_ROWS)
        can_repair = damage.needs_repair or any(g.harm is Harm.ZEROED for g in damage.files)
        self.add_button(_("Close"), self.reject, primary=not can_repair).setFocus()
        if can_repair:
            self.add_answer(_("Repair"), repair, primary=True)

    def _show_backups_of_file(self) -> None:
        for file in self.files.selected():
            names = set(file.group.backups)
            self._backups_heading.setText(_("Backups in which this file is affected"))
            self.backups.show_values([each for each in self._newest_first if each.name in names])
