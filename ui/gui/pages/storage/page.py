"""Lays out the Storage page, and removes the backups that are ticked."""

from datetime import date
from functools import partial

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from app.domain.backup import Backup
from app.domain.errors import Reason, Remedy
from app.domain.plan import Plan, Role
from app.domain.run import RunDetails
from app.domain.storage import StorageReport
from ui.gui.bridge import Bridge
from ui.gui.dialogs.backing_up import back_up
from ui.gui.dialogs.fixes import fixes_for, offer_fix
from ui.gui.pages.storage.backups import BackupsCard
from ui.gui.pages.storage.feed import StorageFeed
from ui.gui.pages.storage.retention import FreesRoomChoice, RetentionCard
from ui.gui.pages.storage.summary import SummaryCard
from ui.gui.pages.storage.usage import UsageCard
from ui.gui.splitter import Splitter
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.dialog import confirm
from ui.gui.widgets.fields import choice_field
from ui.gui.widgets.labels import title
from ui.gui.widgets.layout import ScrollingColumn, add_to, column, row
from ui.text import schedule
from ui.text import storage as wording
from ui.text.places import choices_of, told_apart
from ui.text.problems import describe
from ui.text.translate import _

_OUTDATED = (Reason.DESTINATION_FULL, Reason.BACKUP_PROTECTED)
_WIDEST_NAME = 260
_SIDE_BY_SIDE_ABOVE = 1400


class StoragePage(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._outcome = ""
        self._wanted_day: date | None = None
        self._offered: object = None
        self.feed = feed = StorageFeed(bridge, self)
        self.destination = choice_field(_("Destination"), [])
        self.destination.setMaximumWidth(_WIDEST_NAME)
        self.banner = Banner()
        self.summary = SummaryCard(feed, self._ask, self._back_up, self._add_destination)
        self.frees_room = FreesRoomChoice(bridge)
        self.summary.body.addWidget(self.frees_room)
        self.backups = BackupsCard(feed, self._ask)
        self.usage = UsageCard(feed)
        self.retention = RetentionCard(feed)
        self._side = side = ScrollingColumn()
        side.body.setSpacing(10)
        add_to(side.body, self.usage, self.retention, grow=self.usage)
        panes = Splitter(bridge, "storage")
        panes.add("backups", self.backups, 350, least=300)
        panes.add("side", side, 330, least=290)
        heading = title(_("Storage"))
        top = row(heading, self.destination, grow=heading)
        self.setLayout(column(top, self.banner, self.summary, panes, spacing=10, grow=panes))

        self.destination.activated.connect(lambda: feed.choose(self.destination.currentData()))
        self.backups.ticks_changed.connect(self._show_summary)
        self.backups.list.selectionModel().selectionChanged.connect(self._show_usage)
        self.retention.asking.connect(self._reveal_question)
        feed.switched.connect(partial(self._tell, ""))
        feed.changed.connect(self._show_state)

    def set_plan(self, plan: Plan) -> None:
        self.feed.set_plan(plan)
        self.frees_room.editor.set_plan(plan)
        self._show_state()

    def show_added(self, repository_id: str, day: date) -> None:
        """What the backups of that day added."""
        self.feed.choose(repository_id)
        self._wanted_day = day
        self.usage.show_added(True)
        self.usage.table.setFocus()
        self._show_state()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.feed.activate()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.feed.deactivate()
            self._outcome = ""

    def changeEvent(self, event: QEvent) -> None:
        # The user may be back from deleting other files there.
        if event.type() is QEvent.Type.ActivationChange and self.isActiveWindow():
            self.feed.load()

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide, direction = self.width() > _SIDE_BY_SIDE_ABOVE, QBoxLayout.Direction
        self._side.body.setDirection(direction.LeftToRight if is_wide else direction.TopToBottom)
        self._side.body.setStretchFactor(self.retention, int(is_wide))

    def _reveal_question(self) -> None:
        """Once it has been laid out. In a low window it lies below the edge."""
        QTimer.singleShot(50, self, partial(self._side.ensureWidgetVisible, self.retention.confirm))

    def _show_state(self) -> None:
        is_active = self.feed.plan.role is Role.ACTIVE
        self.retention.setVisible(is_active)
        self.frees_room.setVisible(is_active)
        self._show_destinations()
        self._show_problem()
        self.retention.show_state()
        self.backups.show_state()
        if self._wanted_day and self.feed.figures and self.feed.figures.report.verdicts:
            backups = [each.backup for each in self.feed.figures.report.verdicts]
            best = max(reversed(backups), key=partial(_score_for_day, day=self._wanted_day))
            self._wanted_day = None
            self.backups.list.select(best.name)
        self._show_usage()

    def _show_destinations(self) -> None:
        destinations = self.feed.plan.destinations
        if destinations != self._offered:
            self._offered = destinations
            self.destination.clear()
            for name, repository_id in choices_of(self.feed.plan):
                self.destination.addItem(name, repository_id)
            self.destination.setVisible(len(destinations) > 1)
        self.destination.setCurrentIndex(self.destination.findData(self.feed.repository_id))

    def _show_problem(self) -> None:
        feed, problem = self.feed, self.feed.problem
        is_quiet = problem and problem.reason.remedy is Remedy.WAIT and feed.figures
        if problem and not is_quiet:
            where = feed.plan, feed.repository_id
            fixes = fixes_for(self, self._bridge, *where, problem, feed.renew)
            self.banner.say(describe(problem, *told_apart(*where)), actions=fixes)
        else:
            self.banner.hide()

    def _show_summary(self) -> None:
        self.summary.show_state(self.backups.ticked, self._outcome)

    def _show_usage(self) -> None:
        """Of the selected backup, or else of the newest."""
        verdicts = self.backups.list.chosen() or self.backups.list.rows.verdicts
        self.usage.show_backup(verdicts[0].backup if verdicts else None)
        self.usage.setVisible(bool(verdicts) or not (self.feed.figures or self.feed.problem))

    def _tell(self, outcome: str) -> None:
        self._outcome = outcome
        self._show_summary()

    def _ask(self) -> None:
        """What is confirmed is what shows now, whatever is measured while the question is open."""
        if self.feed.figures is None:
            return
        report, names = self.feed.figures.report, self.backups.ticked
        remove = partial(self._remove, self.feed.plan, report, names, self.backups.by_hand)
        if names:
            question, text = wording.question(report, names, self._bridge.service.now())
            verb = _("Remove and back up") if report.is_enough(names) else _("Remove")
            confirm(self, question, text, verb, remove, destructive=True)
        elif report.lacking:
            remove()

    def _remove(self, plan: Plan, report: StorageReport, names: list[str], by_hand: bool) -> None:
        service, repository_id = self._bridge.service, report.destination.repository_id
        back_up = partial(service.backups.start, plan, None, repository_id)
        retry = partial(self._remove, plan, report, names, by_hand)

        failed = partial(offer_fix, self, self._bridge, plan, repository_id, retry=retry)

        def done(details: RunDetails) -> None:
            problem, was_tried = details.run.problem, bool(details.run.id)
            if problem and problem.reason in _OUTDATED and not was_tried:
                self._tell(_("Nothing was removed, because things have changed meanwhile."))
            elif problem:
                failed(problem)
            elif (plan.id, repository_id) == (self.feed.plan.id, self.feed.repository_id):
                self._tell(schedule.freed(details.run.totals))

        self._outcome = ""
        self.backups.reset_ticks()
        start = partial(service.room.remove, plan, report, names, by_hand, back_up)
        self._bridge.call(self, lambda: start().wait(), done, failed)

    def _back_up(self) -> None:
        back_up(self, self._bridge, self.feed.plan.id, [self.feed.repository_id])

    def _add_destination(self) -> None:
        from ui.gui.dialogs.add_destination import add_destination

        report = self.feed.figures.report if self.feed.figures else None
        last = report.verdicts[-1].backup.size if report and report.verdicts else 0
        add_destination(
            self, self._bridge, self.feed.plan, last + report.wanted if report else None
        )


def _score_for_day(backup: Backup, day: date) -> tuple[int, float]:
    made = backup.time.astimezone().date()
    if made == day:
        return 2, backup.added or 0
    # That day's backups were pruned, so what they added shows in the next one.
    return (1, -backup.time.timestamp()) if made > day else (0, backup.time.timestamp())
