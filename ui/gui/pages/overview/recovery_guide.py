"""The two steps on a new computer: bring the files back, then back up again."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from app.domain.backup import Backup
from app.domain.events import Event, PlansChanged
from app.domain.origin import Takeover
from app.domain.placement import everything
from app.domain.plan import Plan, Role
from app.domain.restore import Pick
from ui.gui.bridge import Bridge
from ui.gui.dialogs.take_over import offer_take_over
from ui.gui.pages.restore.chosen_files import ChosenFiles
from ui.gui.pages.restore.restoring import RestoreRunner
from ui.gui.pages.restore.selection import BackupSelection
from ui.gui.theme import Tone, restyle
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, button, link_button, primary_button
from ui.gui.widgets.labels import Label, heading, hint
from ui.gui.widgets.layout import GAP, STRETCH, Card, add_to, column, row
from ui.text import formats, recovery
from ui.text.translate import _


@dataclass(frozen=True)
class _Everything(ChosenFiles):
    backups: Sequence[Backup] = ()

    def picks(self) -> tuple[Pick, ...]:
        return everything(self.backups)


class RecoveryGuides(QWidget):
    """A guide for each recovered plan, so that a restore's report stays with its plan."""

    def __init__(self, bridge: Bridge, browse: Action) -> None:
        super().__init__()
        self._make = partial(RecoveryGuide, bridge, browse)
        self._guides: dict[str, RecoveryGuide] = {}
        self._column = column()
        self.setLayout(self._column)

    def set_plan(self, plan: Plan) -> None:
        is_recovered = plan.role is Role.RECOVERED
        if is_recovered and plan.id not in self._guides:
            self._guides[plan.id] = self._make(plan)
            self._column.addWidget(self._guides[plan.id])
        for plan_id, guide in self._guides.items():
            if plan_id == plan.id:
                guide.selection.set_plan(plan)
            guide.setVisible(is_recovered and plan_id == plan.id)
        self.setVisible(is_recovered)


class RecoveryGuide(QWidget):
    def __init__(self, bridge: Bridge, browse: Action, plan: Plan) -> None:
        super().__init__()
        self._bridge = bridge
        self._query = bridge.latest(self)
        self._takeover: Takeover | None = None
        self.selection = BackupSelection(bridge, self)
        self.selection.set_plan(plan)
        # The status card shows the progress, so only the restore's report is laid out here.
        self._restoring = RestoreRunner(self.selection, self)
        self._restoring.setParent(self)
        self._restoring.hide()
        self.facts = Label(wrap=True)
        self._problem_banner = Banner()
        self._restore = primary_button(_("Restore everything…"), self._restore_everything)
        self._take_over = button(_("Take over…"), self._offer_take_over)
        some = link_button(_("Choose files, or an older backup"), browse)
        first, second = Card(), Card()
        words = column(heading(_("1. Bring your files back")), self.facts, row(some, STRETCH))
        first.body.addLayout(row(words, self._restore, spacing=16, grow=words))
        add_to(first.body, self._problem_banner, self._restoring.report)
        waiting = hint(
            _("This computer makes and removes no backups until you take the plan over.")
        )
        words = column(heading(_("2. Back up from this computer")), waiting)
        second.body.addLayout(row(words, self._take_over, spacing=16, grow=words))
        self.setLayout(column(first, second, spacing=GAP))
        self.selection.state_changed.connect(self._show)
        bridge.service_event.connect(self._on_event)
        self._restoring.started.connect(self._show)
        self._restoring.ended.connect(self._reload)

    def showEvent(self, event: QShowEvent) -> None:
        self.selection.activate()
        self._reload()

    def hideEvent(self, event: QHideEvent) -> None:
        self.selection.deactivate()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, PlansChanged) and self.isVisible():
            self._reload()

    def _reload(self) -> None:
        read = partial(self._bridge.service.recovery.before_taking_over, self.selection.plan.id)
        # It fails only if the plan was removed meanwhile.
        self._query(read, self._on_loaded, lambda _problem: None)
        self._show()

    def _on_loaded(self, takeover: Takeover) -> None:
        self._takeover = takeover
        self._show()

    def _show(self) -> None:
        selection, is_idle = self.selection, self._restoring.job is None
        trusted = self._trusted_backups()
        newest = trusted[-1] if trusted and self._takeover else None
        # What an incomplete backup lacks is in older ones, which may not be listed yet.
        is_ready = newest is not None and not (newest.gaps and selection.refreshing)
        if newest and is_ready and self._takeover:
            home, now = os.path.expanduser(b"~"), self._bridge.service.now()
            facts = list(recovery.found(newest, self._takeover.origin, home, now))
            if len(trusted) < len(selection.backups):
                facts.append(_("That is the last backup from before the change."))
            self.facts.say(" ".join(facts))
        else:
            fraction = selection.indexing.fraction if selection.indexing else None
            done = "" if fraction is None else formats.percent(fraction)
            reading = _("Reading the list of files… {percent}").format(percent=done)
            self.facts.say("" if selection.problem else reading)
        self._show_problem()
        is_restored = bool(self._takeover and self._takeover.is_restored)
        self._restore.setEnabled(is_ready and is_idle)
        self._take_over.setEnabled(is_idle)
        restyle(self._restore, "variant", "plain" if is_restored else "primary")
        restyle(self._take_over, "variant", "primary" if is_restored else "plain")

    def _trusted_backups(self) -> list[Backup]:
        """The backups from before an unanswered mass change, or all of them if there is none."""
        backups = self.selection.backups
        change = self._takeover.mass_change if self._takeover else None
        names = [backup.name for backup in backups]
        if change and change.good in names:
            return backups[: names.index(change.good) + 1]
        return [] if change and self.selection.refreshing else backups

    def _show_problem(self) -> None:
        selection = self.selection
        if selection.problem is None:
            self._problem_banner.hide()
            return
        fixes = selection.fixes(self, selection.problem, selection.refresh)
        self._problem_banner.say(selection.describe(selection.problem), Tone.WARNING, fixes[-1:])

    def _restore_everything(self) -> None:
        self._restoring.in_place(_Everything(0, tuple, backups=self._trusted_backups()))

    def _offer_take_over(self) -> None:
        newest = self.selection.backups[-1] if self.selection.backups else None
        offer_take_over(self, self._bridge, self.selection.plan.id, newest)
