"""The dialog before a restore: which files it concerns, and what happens to the current ones."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from app.domain.errors import Problem
from app.domain.plan import Plan, Role
from app.domain.restore import Existing, Group, Pick, RestorePreview, RestoreRequest
from ui.gui.bridge import Bridge
from ui.gui.pages.restore.entries import short_name
from ui.gui.pages.restore.restore_choices import SourceChoices, WayChoices, sources_of
from ui.gui.pages.restore.summary import SummaryView
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import link_button
from ui.gui.widgets.dialog import Dialog
from ui.gui.widgets.labels import Label, hint
from ui.gui.widgets.layout import add_to, column, panel
from ui.gui.widgets.pickers import pick_folder
from ui.text import formats, mounts, restoring
from ui.text.places import told_apart
from ui.text.problems import describe
from ui.text.translate import _, ngettext

_WIDTH = 540
_NAMES, _NAMES_IF_CROWDED = 7, 3


class RestoreDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        bridge: Bridge,
        source: tuple[Plan, str],
        request: RestoreRequest,
        confirmed: Callable[[RestoreRequest], object],
    ):
        self._now = bridge.service.now
        super().__init__(parent, _title(request), _origin(request, self._now()), _WIDTH)
        self.text.set_tone(Tone.MUTED)
        self.request, self._at = request, told_apart(*source)
        self._preview = partial(bridge.service.restores.preview, *source)
        self._query = bridge.latest(self)
        self.sources = SourceChoices(request.picks, self._choose_sources)
        self.summary = SummaryView()
        self.facts = Label(_("Comparing with your current files…"), Tone.MUTED, wrap=True)
        self.remarks = hint()
        self.ways = WayChoices(request.existing, self._choose_way)
        self.defaults = QCheckBox(_("Replace the files that this &new account came with"))
        self.defaults.setChecked(source[0].role is Role.RECOVERED)
        self.defaults.toggled.connect(self._explain)
        self._default_names = hint()
        self._default_names.setIndent(self.ways.indent)
        self._defaults = panel(column(self.defaults, self._default_names, spacing=0))
        add_to(self.body, self.sources, self.summary, self.facts, self.remarks)
        add_to(self.body, self._defaults, self.ways)
        self.body.setSpacing(14)
        self.body.setContentsMargins(0, 4, 0, 6)
        for each in (self.summary, self.remarks, self.ways, self._defaults):
            each.hide()
        self.buttons.insertWidget(0, link_button(_("Another folder…"), self._pick_target))
        self.buttons.insertSpacing(1, 8)
        self.buttons.insertWidget(2, self.ways.more)
        self.cancel = self.add_button(_("Cancel"), self.reject)
        self.anyway = self.add_answer(
            mounts.HERE_ANYWAY, lambda: confirmed(replace(self._chosen(), without_disk=True))
        )
        self.again = self.add_button(_("Look again"), self._check)
        self.submit = self.add_answer(_("Restore"), lambda: confirmed(self._chosen()), primary=True)
        self.cancel.setFocus()
        self._check()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The summary arrives late, and must not push the buttons off the screen."""
        super().resizeEvent(event)
        if parent := self.parentWidget():
            frame = self.frameGeometry()
            frame.moveCenter(parent.frameGeometry().center())
            self.move(frame.x(), max(frame.y(), self.screen().availableGeometry().top()))

    def _chosen(self) -> RestoreRequest:
        """Only what the dialog has named is replaced."""
        is_wanted = self.defaults.isChecked() and not self._defaults.isHidden()
        return replace(self.request, replaces_defaults=is_wanted)

    def _explain(self) -> None:
        self.ways.explain(self._chosen().replaces_defaults)

    def _choose_way(self, existing: Existing, exactly: bool) -> None:
        self.request = replace(self.request, existing=existing, exactly=exactly)
        # The same files are concerned, so Restore need not wait for the summary again.
        self._query(partial(self._preview, self.request), self._show, self._refuse)

    def _choose_sources(self, picks: tuple[Pick, ...]) -> None:
        self.request = replace(self.request, picks=picks)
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
        if self.request.picks:
            self._query(partial(self._preview, self.request), self._show, self._refuse)
        else:
            self._query.cancel()
            self._say_only(_("Tick what to bring back."), Tone.MUTED)

    def _show(self, preview: RestorePreview) -> None:
        request, totals, now = self.request, preview.summary.totals(), self._now()
        targets = [each.target for each in preview.placements]
        where = [restoring.destination(targets, request.target)] if targets else []
        self.text.setText(" · ".join([_origin(request, now), formats.size(preview.size), *where]))
        warnings, remarks = restoring.warnings(preview), restoring.remarks(preview)
        self.facts.say("\n".join(warnings), Tone.WARNING)
        self.remarks.say("\n".join(remarks))
        has_defaults = bool(preview.defaults) and request.existing is not Existing.REPLACE
        self._defaults.setVisible(has_defaults)
        self._explain()
        self._default_names.setText(restoring.names(preview.defaults, most=6))
        is_crowded = has_defaults or warnings or remarks or self.sources.isVisibleTo(self)
        names = _NAMES_IF_CROWDED if is_crowded else _NAMES
        self.summary.show_summary(preview.summary, request.existing, now, names)
        self.summary.setVisible(bool(totals.total()))
        self.ways.offer(preview.can_replace, bool(totals[Group.ADDED]))
        self.submit.setEnabled(
            preview.fits and bool(preview.placements or not preview.absent_mounts)
        )
        for each in (self.anyway, self.again):
            each.setVisible(bool(preview.absent_mounts))
        is_harmless = request.existing is not Existing.REPLACE
        if self.focusWidget() is self.cancel and self.submit.isEnabled() and is_harmless:
            self.submit.setFocus()

    def _refuse(self, problem: Problem) -> None:
        self._say_only(describe(problem, *self._at), Tone.BAD)

    def _say_only(self, text: str, tone: Tone) -> None:
        for each in (self.summary, self.remarks, self._defaults):
            each.hide()
        self.submit.setEnabled(False)
        self.facts.say(text, tone)


def _title(request: RestoreRequest) -> str:
    picks = request.picks
    if picks[0].path is None or len(sources_of(picks)) > 1:
        return _("Restore everything?")
    if len(picks) > 1:
        return ngettext("Restore {count} item?", "Restore {count} items?", len(picks))
    text = _("Restore “{name}”?") if request.target else _("Put “{name}” back as it was?")
    return text.format(name=short_name(picks[0].path))


def _origin(request: RestoreRequest, now: datetime) -> str:
    backup = request.picks[0].backup
    if any(pick.backup.id != backup.id for pick in request.picks):
        return _("From several backups")
    return _("Backup: {moment}").format(moment=formats.moment(backup.time, now))
