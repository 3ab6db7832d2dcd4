"""The card on top: whether the next backup fits, the way out if not, and what fills the drive."""

from collections.abc import Collection
from datetime import datetime
from functools import partial

from PySide6.QtCore import Qt

from app.domain.errors import Reason, Remedy
from app.domain.events import JobKind
from app.domain.plan import Role
from app.domain.storage import StorageReport
from ui.gui.pages.files.changes import excluding
from ui.gui.pages.storage.bar import PartsBar
from ui.gui.pages.storage.feed import StorageFeed
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, button, destructive_button, primary_button
from ui.gui.widgets.labels import Label
from ui.gui.widgets.layout import Card, add_to, column, row
from ui.gui.widgets.progress import ProgressRow
from ui.text import formats, runs
from ui.text import storage as wording
from ui.text.problems import describe
from ui.text.translate import _, ngettext


class SummaryCard(Card):
    def __init__(self, feed: StorageFeed, remove: Action, back_up: Action, add: Action) -> None:
        super().__init__()
        self._feed = feed
        self.setAccessibleName(_("Room for the next backup"))
        self.headline = Label(bold=True, scale=1.12, wrap=True)
        self.detail = Label(tone=Tone.MUTED, wrap=True)
        self.remove = destructive_button("", remove)
        self.tidy = primary_button(_("Free space"), remove)
        self.back_up = button(_("Back up now"), back_up)
        self.add = button(_("Add a destination…"), add)
        self.exclude = button(_("Exclude that file"), self._exclude)
        self.bar = PartsBar()
        self.progress = ProgressRow()
        feed.bridge.service_event.connect(self.progress.on_event)
        words = column(self.headline, self.detail, spacing=3)
        buttons = column(self.remove, self.tidy, self.exclude, self.add, self.back_up, spacing=6)
        top = row(words, buttons, spacing=16, grow=words)
        top.setAlignment(buttons, Qt.AlignmentFlag.AlignTop)
        add_to(self.body, top, self.progress, self.bar)

    def show_state(self, ticked: Collection[str], outcome: str) -> None:
        """`outcome` tells of a removal that has just ended."""
        feed, now = self._feed, self._feed.bridge.service.now()
        report = feed.figures.report if feed.figures else None
        is_idle = not feed.work and feed.plan.role is Role.ACTIVE
        can_act = bool(report and report.is_present and is_idle)
        proposal = feed.figures.proposal if feed.figures else None
        lacks = bool(report and report.lacking)
        self.headline.setText(self._headline(report))
        detail = self._detail(report, ticked, proposal, now) if report else ""
        self.detail.say(" ".join(filter(None, (outcome, detail))))
        self.remove.setText(
            ngettext("Remove {count} backup…", "Remove {count} backups…", len(ticked))
        )
        self.remove.setVisible(can_act and bool(ticked))
        self.tidy.setVisible(can_act and lacks and proposal == [] and not ticked)
        is_stuck = can_act and lacks and proposal is None and not ticked
        self.add.setVisible(is_stuck)
        self.exclude.setVisible(is_stuck and self._largest() is not None)
        self.back_up.setVisible(can_act and bool(report and _may_fit_by_now(report)))
        self.bar.show_parts(feed.figures.parts if feed.figures else None)
        is_awaited = not feed.problem and (
            report is None or bool(report.verdicts and feed.measuring)
        )
        self.bar.setVisible(bool(feed.figures and feed.figures.parts) or is_awaited)
        self.progress.setVisible(feed.work is not None)
        if feed.work:
            self.progress.follow(feed.work)

    def _largest(self) -> bytes | None:
        """The new file that takes much of the room, as the plan would name it."""
        report = self._feed.figures.report if self._feed.figures else None
        if report is None or report.hold or report.doubt:
            return None
        if report.verdicts and report.need and report.need.largest:
            return report.verdicts[-1].backup.as_excluded(report.need.largest.path)
        return None

    def _exclude(self) -> None:
        if path := self._largest():
            bridge, change = self._feed.bridge, excluding([path])
            bridge.save(self, partial(bridge.service.plans.edit, self._feed.plan.id, change))

    def _headline(self, report: StorageReport | None) -> str:
        feed = self._feed
        if not feed.repository_id:
            return ""
        name = formats.name(feed.plan.at(feed.repository_id).name)
        if feed.work and feed.work.activity.kind is JobKind.BACKUP:
            return _("Backing up to “{destination}”").format(destination=name)
        if feed.work and feed.work.activity.kind is JobKind.PRUNE:
            return _("Removing backups from “{destination}”").format(destination=name)
        if feed.work:
            return runs.phase(feed.work.activity.progress.phase)
        if report and not report.is_present:
            return _("“{destination}” is not connected").format(destination=name)
        if report and report.need:
            return wording.headline(report)
        if feed.measuring and feed.plan.role is Role.ACTIVE:
            return _("Working out what the next backup needs…")
        if report and report.was_full:
            return _("The last backup did not fit on “{destination}”").format(destination=name)
        return _("Backups on “{destination}”").format(destination=name)

    def _detail(
        self,
        report: StorageReport,
        ticked: Collection[str],
        proposal: list[str] | None,
        now: datetime,
    ) -> str:
        if not self._feed.work and report.is_present:
            if ticked or (report.lacking and proposal == []):
                return wording.effect(report, ticked, now)
            if report.lacking and proposal is None:
                return wording.no_way_out(report)
            if report.lacking:
                return _("Tick the backups to remove.")
        oldest, problem = report.oldest_without(()), self._feed.problem
        sentences = [wording.reach(oldest.time, now) if oldest else ""]
        if problem and problem.reason.remedy is Remedy.WAIT:
            is_said = problem.reason is Reason.DESTINATION_ABSENT and not report.is_present
            sentences.append("" if is_said else describe(problem, report.destination))
        if not (self._feed.measuring or self._feed.work):
            sentences.append(_as_known(report, problem is not None, now))
        return " ".join(filter(None, sentences))


def _as_known(report: StorageReport, is_unread: bool, now: datetime) -> str:
    if report.measurement and (is_unread or not report.is_current):
        when = formats.ago(report.measurement.time, now)
        return _("The sizes were measured {when}.").format(when=when)
    if report.stored and not report.measurement:
        return _("They take {size}.").format(size=formats.size(report.stored))
    return ""


def _may_fit_by_now(report: StorageReport) -> bool:
    return report.was_full and report.need is not None and not report.is_lack_certain
