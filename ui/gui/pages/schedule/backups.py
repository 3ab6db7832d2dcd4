"""The backups that a rule would keep, with pinning and deleting by hand."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from app.domain.errors import Problem, Reason
from app.domain.events import Job
from app.domain.plan import Plan
from app.domain.retention import Keep, Verdict
from app.domain.run import RunDetails
from app.domain.schedule import Retention
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import offer_fix
from ui.gui.pages.schedule.verdicts import VerdictList
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import button
from ui.gui.widgets.dialog import confirm
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.fields import choice_field
from ui.gui.widgets.labels import SMALL, Label
from ui.gui.widgets.layout import column, row
from ui.text import formats
from ui.text import schedule as wording
from ui.text.problems import describe
from ui.text.translate import _

_Deleting = Callable[[Plan, str, list[str]], Job[RunDetails]]


class BackupsPanel(QWidget):
    changed = Signal()
    """The verdicts changed, or a removal began or ended."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._latest = bridge.latest(self)
        self._plan: Plan | None = None
        self._retention = Retention()
        self._removing: set[str] = set()
        self._refreshed: set[tuple[str, str]] = set()

        self.destination = choice_field(_("Destination"), [])
        # A long name must not widen the page.
        self.destination.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.list = VerdictList()
        self.empty = EmptyState("history")
        self.note = Label(tone=Tone.MUTED, scale=SMALL, wrap=True)
        self.pin = button(_("Pin"), self._toggle_pin)
        self.pin.setToolTip(_("A pinned backup stays, whatever the rule says."))
        self.delete = button(_("Delete…"), self._ask_to_delete)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.list)
        self._stack.addWidget(self.empty)
        actions = row(self.note, self.pin, self.delete, grow=self.note)
        self.setLayout(column(self.destination, self._stack, actions, grow=self._stack))

        self.destination.activated.connect(self._switch)
        self.list.selectionModel().selectionChanged.connect(self._follow_selection)
        shortcut = QShortcut(QKeySequence.StandardKey.Delete, self.list, self.delete.click)
        shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)

    @property
    def verdicts(self) -> Sequence[Verdict]:
        return self.list.rows.verdicts

    @property
    def repository_id(self) -> str:
        return str(self.destination.currentData())

    @property
    def removing(self) -> bool:
        return self._plan is not None and self._plan.id in self._removing

    def set_plan(self, plan: Plan) -> None:
        before, self._plan = self._plan, plan
        if before and (before.id, before.destinations) == (plan.id, plan.destinations):
            return
        chosen = self.repository_id
        self.destination.clear()
        for each in plan.destinations:
            text = _("Backups on {destination}").format(destination=formats.name(each.name))
            self.destination.addItem(text, each.repository_id)
        self.destination.setCurrentIndex(max(self.destination.findData(chosen), 0))
        self.destination.setVisible(len(plan.destinations) > 1)
        self._clear()

    def preview(self, retention: Retention) -> None:
        self._retention = retention
        if self._plan:
            pruning = self._bridge.service.pruning
            work = partial(pruning.preview, self._plan, self.repository_id, retention)
            self._latest(work, self._loaded, self._failed)

    def remove_unneeded(self) -> None:
        """Removes exactly the backups that are listed as to be removed."""
        going = [verdict for verdict in self.verdicts if not verdict.stays]
        self._ask(going, self._bridge.service.pruning.delete_unneeded)

    def _switch(self) -> None:
        self._clear()
        self.preview(self._retention)

    def _clear(self) -> None:
        self._latest.cancel()
        self.note.clear()
        self._show([])
        self._stack.setCurrentWidget(self.list)

    def _loaded(self, verdicts: list[Verdict]) -> None:
        self._show(verdicts)
        if not verdicts:
            self.empty.say(
                _("No backups yet"), _("Each one will be listed here, with why it stays.")
            )
            self._refresh_once()

    def _failed(self, problem: Problem) -> None:
        self._show([])
        self.empty.say(_("The backups cannot be listed"), describe(problem))
        if problem.reason is Reason.CATALOG_DAMAGED:
            self._refresh_once()

    def _refresh_once(self) -> None:
        """The user may have deleted the catalog. The page reloads when it has been rebuilt."""
        if self._plan and (self._plan.id, self.repository_id) not in self._refreshed:
            self._refreshed.add((self._plan.id, self.repository_id))
            self._bridge.service.browse.refresh(self._plan, self.repository_id)

    def _show(self, verdicts: list[Verdict]) -> None:
        self.list.show_verdicts(verdicts, self._bridge.service.now())
        self._stack.setCurrentWidget(self.list if verdicts else self.empty)
        self._enable_buttons()
        self.changed.emit()

    def _follow_selection(self) -> None:
        self._enable_buttons()
        if not self.removing:
            protected = any(verdict.protected for verdict in self.list.chosen())
            why = _("Pinned backups and the newest one cannot be deleted.")
            self.note.setText(why if protected else "")

    def _enable_buttons(self) -> None:
        chosen = self.list.chosen()
        self.pin.setText(_("Unpin") if _all_pinned(chosen) else _("Pin"))
        self.pin.setEnabled(bool(chosen))
        deletable = bool(chosen) and not any(verdict.protected for verdict in chosen)
        self.delete.setEnabled(deletable and not self.removing)

    def _toggle_pin(self) -> None:
        if self._plan:
            chosen, plan_id = self.list.chosen(), self._plan.id
            pin = partial(self._bridge.service.pruning.pin, plan_id, pinned=not _all_pinned(chosen))
            self._bridge.save(self, lambda: [pin(verdict.backup.name) for verdict in chosen])

    def _ask_to_delete(self) -> None:
        self._ask(self.list.chosen(), self._bridge.service.pruning.delete)

    def _ask(self, verdicts: list[Verdict], start: _Deleting) -> None:
        if not self._plan or not verdicts:
            return
        names = [verdict.backup.name for verdict in verdicts]
        destination = formats.name(self._plan.at(self.repository_id).name)
        title, text = wording.deletion(verdicts, destination, self._bridge.service.now())
        delete = partial(self._delete, start, self._plan, self.repository_id, names)
        confirm(self, title, text, _("Delete"), delete)

    def _delete(self, start: _Deleting, plan: Plan, repository_id: str, names: list[str]) -> None:
        retry = partial(self._delete, start, plan, repository_id, names)

        def failed(problem: Problem) -> None:
            self._set_removing(plan, False, "")
            offer_fix(self, self._bridge, plan, repository_id, problem, retry)

        def done(details: RunDetails) -> None:
            if details.run.problem:
                failed(details.run.problem)
            else:
                self._set_removing(plan, False, wording.freed(details.run.totals))

        self._set_removing(plan, True, _("Deleting…"))
        self._bridge.call(self, lambda: start(plan, repository_id, names).wait(), done, failed)

    def _set_removing(self, plan: Plan, removing: bool, note: str) -> None:
        (self._removing.add if removing else self._removing.discard)(plan.id)
        if self._plan and self._plan.id == plan.id:
            self.note.setText(note)
            self._enable_buttons()
            self.changed.emit()


def _all_pinned(verdicts: Sequence[Verdict]) -> bool:
    return bool(verdicts) and all(Keep.PINNED in verdict.reasons for verdict in verdicts)
