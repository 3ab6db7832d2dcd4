"""A plan's runs, newest first, above the details of the chosen one."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from app.domain.events import Event, JobEnded
from app.domain.plan import Plan
from app.domain.run import HistoryEntry, Outcome, Run
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.history.details import RunDetailsCard
from ui.gui.theme import Tone, icon
from ui.gui.widgets.context_menu import Entries, offer_menu
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.layout import GAP, Card, column, panel
from ui.gui.widgets.table import Column, Table
from ui.text import formats, history, runs
from ui.text.places import names_of, told_apart
from ui.text.translate import _

_RUNS_SHOWN = 2000
_ICONS = {
    Outcome.RUNNING: ("refresh-cw", Tone.ACCENT),
    Outcome.SUCCEEDED: ("circle-check", Tone.GOOD),
    Outcome.INCOMPLETE: ("triangle-alert", Tone.WARNING),
    Outcome.CANCELLED: ("circle-pause", Tone.MUTED),
    Outcome.INTERRUPTED: ("circle-pause", Tone.WARNING),
    Outcome.FAILED: ("circle-x", Tone.BAD),
}


class HistoryPage(QWidget):
    backup_chosen = Signal(str, str)
    """The user wants to see the files of a backup: its repository's id, and its name."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._service = bridge.service
        self._query = bridge.latest(self)
        self._plan: Plan | None = None
        self._wanted_run: int | None = None
        self._starts_over = True
        self.runs = Table[HistoryEntry](
            _("History"),
            [
                Column(_("What happened"), lambda e: runs.brief_outcome(e.run), icon=_icon),
                Column(_("Files"), history.files, stretch=True, tone=_muted),
                Column(_("Destination"), self._destination, stretch=True, tone=_muted),
                Column(_("When"), lambda e: formats.moment(e.run.started, self._service.now())),
                Column(_("Added"), history.added, numeric=True, tone=_muted),
            ],
        )
        offer_menu(self.runs, self._menu)
        self.details = RunDetailsCard(bridge)
        card = Card()
        card.body.setContentsMargins(8, 6, 8, 8)
        card.body.addWidget(self.runs)
        self._filled = panel(column(card, self.details, spacing=GAP, grow=card))
        self._empty = EmptyState(
            "history",
            _("Nothing has happened yet"),
            _("Each backup and restore appears here, with any files that it skipped."),
        )
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._filled)
        self._stack.addWidget(self._empty)
        self.runs.selection_changed.connect(self._show_details)
        bridge.service_event.connect(self._on_event)

    def set_plan(self, plan: Plan) -> None:
        if self._plan and self._plan.id != plan.id:
            self._wanted_run, self._starts_over = None, True
            self.runs.show_values([])
        self._plan = plan
        self.details.set_plan(plan)
        self._reload()

    def set_status(self, status: PlanStatus) -> None:
        """Runs of the command line send no events, but they change the status."""
        self._reload()

    def show_run(self, run_id: int) -> None:
        self._wanted_run = run_id
        self._reload()

    def showEvent(self, event: QShowEvent) -> None:
        self._starts_over |= not event.spontaneous()
        self._reload()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded):
            self._reload()

    def _reload(self) -> None:
        if self._plan and self.isVisible():
            entries = partial(self._service.history.entries, self._plan.id, _RUNS_SHOWN)
            self._query(entries, self._show)
        else:
            self._query.cancel()

    def _show(self, found: list[HistoryEntry]) -> None:
        """It opens on the newest. From then on, the user's place in the list is kept."""
        chosen, bar = self._chosen(), self.runs.verticalScrollBar()
        keeps_place = not (self._starts_over or self._wanted_run)
        is_on_newest = chosen is None or chosen == self.runs.values[0]
        staying = chosen.run.id if chosen and keeps_place and not is_on_newest else None
        wanted, scrolled = self._wanted_run or staying, bar.value()
        self._wanted_run, self._starts_over = None, False
        self._stack.setCurrentWidget(self._filled if found else self._empty)
        self.runs.show_values(found)
        if found:
            self.runs.select(next((n for n, each in enumerate(found) if each.run.id == wanted), 0))
            self.runs.scrollTo(self.runs.currentIndex())
        if keeps_place:
            bar.setValue(scrolled)

    def _chosen(self) -> HistoryEntry | None:
        return next(iter(self.runs.selected()), None)

    def _show_details(self) -> None:
        self.details.show_entry(self._chosen())

    def _destination(self, entry: HistoryEntry) -> str:
        return names_of(told_apart(self._plan, entry.run.repository_id) if self._plan else ())

    def _menu(self) -> Entries:
        if not (self._plan and (entry := self._chosen())):
            return []
        run = entry.run
        details = self.details
        offered = [(_("Show the log"), details.show_log), (_("Copy details"), details.copy)]
        if run.backup_name and self._plan.has(run.repository_id):
            browse = partial(self.backup_chosen.emit, run.repository_id, run.backup_name)
            return [(_("Show this backup"), browse), *offered]
        return offered


def outcome_icon(run: Run) -> tuple[str, Tone]:
    has_a_flaw = run.outcome is Outcome.SUCCEEDED and run.problem
    return _ICONS[Outcome.INCOMPLETE if has_a_flaw else run.outcome]


def _icon(entry: HistoryEntry) -> QIcon:
    return icon(*outcome_icon(entry.run))


def _muted(_entry: HistoryEntry) -> Tone:
    return Tone.MUTED
