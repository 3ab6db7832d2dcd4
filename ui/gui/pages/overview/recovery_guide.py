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
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.dialogs.take_over import offer_take_over
from ui.gui.pages.restore.chosen_files import Choice
from ui.gui.pages.restore.restoring import Restoring
from ui.gui.pages.restore.selection import Shelf
from ui.gui.theme import Tone, restyle
from ui.gui.widgets.banner import Banner
from ui.gui.widgets.buttons import Action, button, link_button, primary_button
from ui.gui.widgets.labels import Label, heading, hint
from ui.gui.widgets.layout import GAP, STRETCH, Card, add_to, column, row
from ui.text import formats, recovery
from ui.text.problems import describe
from ui.text.translate import _


@dataclass(frozen=True)
class _Everything(Choice):
    backups: Sequence[Backup] = ()

    def picks(self) -> tuple[Pick, ...]:
        return everything(self.backups)


class Guides(QWidget):
    """One for each recovered plan, so that a restore's report stays with its plan."""

    def __init__(self, bridge: Bridge, browse: Action) -> None:
        super().__init__()
        self._make = partial(Guide, bridge, browse)
        self._guides: dict[str, Guide] = {}
        self._column = column()
        self.setLayout(self._column)

    def set_plan(self, plan: Plan) -> None:
        is_recovered = plan.role is Role.RECOVERED
        if is_recovered and plan.id not in self._guides:
            self._guides[plan.id] = self._make(plan)
            self._column.addWidget(self._guides[plan.id])
        for plan_id, guide in self._guides.items():
            if plan_id == plan.id:
                guide.shelf.set_plan(plan)
            guide.setVisible(is_recovered and plan_id == plan.id)
        self.setVisible(is_recovered)


class Guide(QWidget):
    def __init__(self, bridge: Bridge, browse: Action, plan: Plan) -> None:
        super().__init__()
        self._bridge = bridge
        self._ask = bridge.latest(self)
        self._known: Takeover | None = None
        self.shelf = Shelf(bridge, self)
        self.shelf.set_plan(plan)
        # The overview's status shows the progress, so only its report is placed.
        self._restoring = Restoring(self.shelf)
        self._restoring.setParent(self)
        self._restoring.hide()
        self.facts = Label(wrap=True)
        self._trouble = Banner()
        self._restore = primary_button(_("Restore everything…"), self._restore_everything)
        self._take_over = button(_("Take over…"), self._offer_take_over)
        some = link_button(_("Choose files, or an older backup"), browse)
        first, second = Card(), Card()
        words = column(heading(_("1. Bring your files back")), self.facts, row(some, STRETCH))
        first.body.addLayout(row(words, self._restore, spacing=16, grow=words))
        add_to(first.body, self._trouble, self._restoring.report)
        waiting = hint(
            _("This computer makes and removes no backups until you take the plan over.")
        )
        words = column(heading(_("2. Back up from this computer")), waiting)
        second.body.addLayout(row(words, self._take_over, spacing=16, grow=words))
        self.setLayout(column(first, second, spacing=GAP))
        self.shelf.state_changed.connect(self._show)
        bridge.happened.connect(self._notice)
        self._restoring.started.connect(self._show)
        self._restoring.ended.connect(self._look)

    def showEvent(self, event: QShowEvent) -> None:
        self.shelf.wake()
        self._look()

    def hideEvent(self, event: QHideEvent) -> None:
        self.shelf.sleep()

    def _notice(self, event: Event) -> None:
        if isinstance(event, PlansChanged) and self.isVisible():
            self._look()

    def _look(self) -> None:
        look = partial(self._bridge.service.recovery.before_taking_over, self.shelf.plan.id)
        self._ask(look, self._take, lambda _problem: None)  # The plan was removed meanwhile.
        self._show()

    def _take(self, known: Takeover) -> None:
        self._known = known
        self._show()

    def _show(self) -> None:
        shelf, is_idle = self.shelf, self._restoring.job is None
        trusted = self._trusted()
        newest = trusted[-1] if trusted and self._known else None
        # What an incomplete backup lacks is in older ones, which may not be listed yet.
        is_ready = newest is not None and not (newest.gaps and shelf.refreshing)
        if newest and is_ready and self._known:
            home, now = os.path.expanduser(b"~"), self._bridge.service.now()
            facts = list(recovery.found(newest, self._known.origin, home, now))
            if len(trusted) < len(shelf.backups):
                facts.append(_("That is the last backup from before the change."))
            self.facts.say(" ".join(facts))
        else:
            fraction = shelf.indexing.fraction if shelf.indexing else None
            done = "" if fraction is None else formats.percent(fraction)
            reading = _("Reading the list of files… {percent}").format(percent=done)
            self.facts.say("" if shelf.problem else reading)
        self._show_trouble()
        is_restored = bool(self._known and self._known.is_restored)
        self._restore.setEnabled(is_ready and is_idle)
        self._take_over.setEnabled(is_idle)
        restyle(self._restore, "look", "plain" if is_restored else "primary")
        restyle(self._take_over, "look", "primary" if is_restored else "plain")

    def _trusted(self) -> list[Backup]:
        """The backups until a mass change that nobody has answered."""
        backups, change = self.shelf.backups, self._known.mass_change if self._known else None
        names = [backup.name for backup in backups]
        if change and change.good in names:
            return backups[: names.index(change.good) + 1]
        return [] if change and self.shelf.refreshing else backups

    def _show_trouble(self) -> None:
        shelf = self.shelf
        if shelf.problem is None:
            self._trouble.hide()
            return
        whose = (self, self._bridge, shelf.plan, shelf.repository_id)
        fixes = fixes_for(*whose, shelf.problem, shelf.refresh)
        self._trouble.say(describe(shelf.problem), Tone.WARNING, fixes[-1:])

    def _restore_everything(self) -> None:
        self._restoring.in_place(_Everything(0, tuple, backups=self._trusted()))

    def _offer_take_over(self) -> None:
        newest = self.shelf.backups[-1] if self.shelf.backups else None
        offer_take_over(self, self._bridge, self.shelf.plan.id, newest)
