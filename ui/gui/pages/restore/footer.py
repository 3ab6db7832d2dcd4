"""The selection, what restoring it would do, and the buttons that do it."""

import os
import stat
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.domain.backup import Entry
from app.domain.errors import HaypileError, Reason
from app.domain.paths import split
from app.domain.placement import in_place
from app.domain.plan import Plan
from app.domain.restore import Group, RestorePreview, RestoreRequest
from ui.gui.pages.restore.breadcrumb import folder_name
from ui.gui.pages.restore.chosen_files import FEW_FILES, NOTHING, ChosenFiles
from ui.gui.pages.restore.entries import modified
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button, link_button, primary_button
from ui.gui.widgets.labels import SMALL, ElidedLabel
from ui.gui.widgets.layout import column, row
from ui.text import formats, restoring
from ui.text.problems import describe
from ui.text.translate import _, ngettext


@dataclass(frozen=True)
class _Text:
    what: str
    outcome: str = ""
    is_warning: bool = False
    replaceable: bool = False
    restorable: bool = True


class Footer(QWidget):
    """For a few files it describes the whole restore, so that no confirmation is needed."""

    restore = Signal()
    replace = Signal()
    restore_elsewhere = Signal()

    def __init__(self, selection: BackupSelection):
        super().__init__()
        self._selection = selection
        self._query = selection.bridge.latest(self)
        self.choice = NOTHING
        self.what = ElidedLabel(bold=True)
        self.outcome = ElidedLabel(tone=Tone.MUTED, scale=SMALL)
        self.replace_button = link_button(_("Replace…"), self.replace.emit)
        self.elsewhere_button = button(_("Restore to…"), self.restore_elsewhere.emit)
        self.restore_button = primary_button(_("Restore"), self.restore.emit)
        words = column(self.what, self.outcome, spacing=2)
        buttons = (self.replace_button, self.elsewhere_button, self.restore_button)
        self.setLayout(row(words, *buttons, grow=words))
        self.show_choice(NOTHING)

    def show_choice(self, choice: ChosenFiles) -> None:
        self.choice = choice
        self.restore_button.setText(_("Restore folder…") if choice.whole_folder else _("Restore"))
        if not choice.count:
            self._query.cancel()
            self._say(
                _Text(_("Nothing selected"), _("Select what to bring back."), restorable=False)
            )
            return
        if choice.count > FEW_FILES:
            self._say(
                _Text(ngettext("{count} item selected", "{count} items selected", choice.count))
            )
        self._enable(True)
        selection = self._selection
        describe_choice = partial(self._describe, selection.plan, selection.repository_id, choice)
        self._query(describe_choice, self._say, selection.fail)

    def _say(self, words: _Text) -> None:
        self.what.setText(words.what)
        self.outcome.setText(words.outcome)
        self.outcome.set_tone(Tone.WARNING if words.is_warning else Tone.MUTED)
        self.replace_button.setVisible(words.replaceable)
        lines = (words.what, words.outcome)
        self.restore_button.setAccessibleDescription("\n".join(lines))
        self._enable(words.restorable)

    def _enable(self, enabled: bool) -> None:
        self.restore_button.setEnabled(enabled)
        self.elsewhere_button.setEnabled(enabled)

    def _describe(self, plan: Plan, repository_id: str, choice: ChosenFiles) -> _Text:
        service = self._selection.bridge.service
        first, count, size, targets = None, 0, 0, dict[bytes, bytes]()
        for entry in choice.entries():
            if choice is not self.choice:
                break
            first, count, size = first or entry, count + 1, size + entry.size
            if len(targets) < 2 and (folder := split(entry.path)[0]) not in targets:
                targets[folder] = in_place(
                    entry.backup, entry.path, os.path.expanduser(b"~")
                ).target
        if first is None:
            return _Text(_("Not in this backup"), _("So it cannot be restored."), restorable=False)
        what = _what(first, count, size, service.now())
        if choice.whole_folder:
            return _Text(what, _("Select files, or restore the whole folder."))
        where = restoring.destination(list(targets.values()))
        if not choice.is_few_files():
            return _Text(what, where + " " + _("You will see what changes first."))
        try:
            request = RestoreRequest(choice.picks(), target=None)
            preview = service.restores.preview(plan, repository_id, request)
        except HaypileError as error:
            if error.reason is Reason.CATALOG_DAMAGED:
                raise
            return _Text(what, describe(error.problem), is_warning=True)
        if warnings := restoring.warnings(preview):
            return _Text(what, warnings[-1], is_warning=True)
        if preview.needs_a_look(request):
            return _Text(what, where + " " + _("It comes with the files that belong to it."))
        return _Text(what, f"{where} {_outcome(preview)}", replaceable=preview.can_replace)


def _what(first: Entry, count: int, size: int, now: datetime) -> str:
    if count > 1:
        several = ngettext("{count} item selected, {size}", "{count} items selected, {size}", count)
        return several.format(size=formats.size(size))
    if stat.S_ISDIR(first.mode):
        name, when = folder_name(first.path), formats.moment(first.backup.time, now)
    else:
        name, when = formats.name(split(first.path)[1]), modified(first, now)
    return _("{name} · {moment} · {size}").format(name=name, moment=when, size=formats.size(size))


def _outcome(preview: RestorePreview) -> str:
    totals = preview.summary.totals()
    if totals[Group.OLDER]:
        return ngettext(
            "The current file stays beside it.",
            "The current files stay beside them.",
            totals[Group.OLDER],
        )
    if preview.can_replace and not totals[Group.BACK]:
        return ngettext(
            "It is beside the current file already.",
            "They are beside the current files already.",
            preview.files,
        )
    if not totals[Group.BACK]:
        return ngettext("It is there already.", "They are there already.", preview.files)
    return _("Nothing is replaced.")
