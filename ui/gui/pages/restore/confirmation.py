"""The dialog before a restore: where files go, what happens to today's copies, and if it fits."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from PySide6.QtWidgets import QRadioButton, QWidget

from app.domain.errors import Problem
from app.domain.plan import Plan
from app.domain.restore import Existing, RestorePreview, RestoreRequest
from ui.gui.bridge import Bridge
from ui.gui.pages.restore.entries import short_name
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import ElidedLabel, Label, heading
from ui.gui.widgets.layout import add_to, clear, column, panel, row
from ui.gui.widgets.pickers import pick_folder
from ui.text import formats, mounts, runs
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_TARGETS_NAMED = 3
_WIDTH = 480
_EXISTING = {
    Existing.KEEP_BOTH: _("&Keep both, and give the restored file a new name"),
    Existing.REPLACE: _("Re&place it, and move today’s copy to the trash"),
    Existing.SKIP: _("&Skip it, and keep only today’s copy"),
}


class RestoreDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        bridge: Bridge,
        source: tuple[Plan, str],
        request: RestoreRequest,
        confirmed: Callable[[RestoreRequest], object],
    ):
        super().__init__(parent, _title(request), _origin(request, bridge.service.now()), _WIDTH)
        self.request = request
        self._preview = partial(bridge.service.restores.preview, source[0], source[1])
        self._query = bridge.latest(self)
        self.where = heading()
        self.targets = column(spacing=2)
        self.facts = Label(wrap=True)
        self.options = {existing: QRadioButton(text) for existing, text in _EXISTING.items()}
        self.options[request.existing].setChecked(True)
        for existing, option in self.options.items():
            option.toggled.connect(partial(self._choose_existing, existing))
        question = heading(_("Where today’s copy differs"))
        self._choices = panel(column(question, *self.options.values(), spacing=6))
        elsewhere = link_button(_("Choose another folder…"), self._pick_target)
        target = column(row(self.where, elsewhere, grow=self.where), self.targets, spacing=2)
        add_to(self.body, target, self.facts, self._choices)
        self._choices.hide()
        self.cancel = self.add_button(_("Cancel"), self.reject)
        self.anyway = self.add_answer(
            mounts.HERE_ANYWAY, lambda: confirmed(replace(self.request, without_disk=True))
        )
        self.again = self.add_button(_("Look again"), self._check)
        self.submit = self.add_answer(_("Restore"), lambda: confirmed(self.request), primary=True)
        self.cancel.setFocus()
        self.facts.setText(_("Checking what is there today…"))
        self._check()

    def _choose_existing(self, existing: Existing, checked: bool) -> None:
        if checked:
            self.request = replace(self.request, existing=existing)
            self._check()

    def _pick_target(self) -> None:
        pick_folder(self, _("Restore to"), self.set_target)

    def set_target(self, folder: bytes) -> None:
        self.request = replace(self.request, target=folder)
        self._check()

    def _check(self) -> None:
        self.submit.setEnabled(False)
        self.anyway.hide()
        self.again.hide()
        in_place = self.request.target is None
        self.where.setText(_("Back to where it was") if in_place else _("To the folder you chose"))
        self._query(partial(self._preview, self.request), self._show, self._refuse)

    def _show(self, preview: RestorePreview) -> None:
        if any(one.base for one in preview.placements):
            self.where.setText(_("Into your home folder"))
        targets = [one.target for one in preview.placements]
        self._show_targets(formats.first_few(targets, _TARGETS_NAMED, formats.path))
        existing = self.request.existing
        sentences = runs.preview_sentences(preview, existing)
        if preview.fits and preview.placements:
            fits = _("It fits: {free} is free.").format(free=formats.size(preview.space_free))
            sentences.append(fits)
        replaces = existing is Existing.REPLACE and bool(preview.different)
        risky = not preview.fits or preview.absent_mounts or (replaces and preview.newer)
        self.facts.say("\n".join(sentences), Tone.WARNING if risky else Tone.TEXT)
        # Files of equal size and time may still differ, so keep showing an option that was chosen.
        self._choices.setVisible(bool(preview.different) or existing is not Existing.KEEP_BOTH)
        self.submit.setText(_("Replace") if replaces else _("Restore"))
        self.submit.setEnabled(
            preview.fits and bool(preview.placements or not preview.absent_mounts)
        )
        for each in (self.anyway, self.again):
            each.setVisible(bool(preview.absent_mounts))
        if self.focusWidget() is self.cancel and self.submit.isEnabled() and not replaces:
            self.submit.setFocus()

    def _refuse(self, problem: Problem) -> None:
        self._show_targets([formats.path(self.request.target)] if self.request.target else [])
        self.facts.say(describe(problem), Tone.BAD)

    def _show_targets(self, lines: list[str]) -> None:
        clear(self.targets)
        for line in lines:
            label = ElidedLabel(line, Tone.MUTED)
            label.setMaximumWidth(_WIDTH)
            self.targets.addWidget(label)


def _title(request: RestoreRequest) -> str:
    picks = request.picks
    if picks[0].path is None:
        return _("Restore everything")
    if len(picks) == 1 and picks[0].path:
        return _("Restore “{name}”").format(name=short_name(picks[0].path))
    return ngettext("Restore {count} item", "Restore {count} items", len(picks))


def _origin(request: RestoreRequest, now: datetime) -> str:
    backup = request.picks[0].backup
    if any(pick.backup.id != backup.id for pick in request.picks):
        return _("They come from several backups, each from one that holds it.")
    return _("From this backup: {moment}").format(moment=formats.moment(backup.time, now))
