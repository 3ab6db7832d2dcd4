"""A plan's runs, newest first, above the details of the chosen one."""

from functools import partial

from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from app.domain.events import Event, JobEnded
from app.domain.plan import Plan
from app.domain.run import Outcome, Run, RunKind
from app.domain.status import PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.pages.history.details import RunDetailsCard
from ui.gui.theme import Tone, icon
from ui.gui.widgets.empty_state import EmptyState
from ui.gui.widgets.layout import GAP, Card, column, panel
from ui.gui.widgets.table import Column, Table
from ui.text import formats, runs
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
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._service = bridge.service
        self._query = bridge.latest(self)
        self._plan: Plan | None = None
        self._wanted_run: int | None = None
        self.runs = Table[Run](
            _("Runs"),
            [
                Column(_("What happened"), runs.outcome, stretch=True, icon=_icon),
                Column(_("When"), lambda run: formats.moment(run.started, self._service.now())),
                Column(_("Added"), _added, numeric=True),
            ],
        )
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
            self._wanted_run = None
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
        self._reload()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded):
            self._reload()

    def _reload(self) -> None:
        if self._plan and self.isVisible():
            self._query(partial(self._service.history.runs, self._plan.id, _RUNS_SHOWN), self._show)
        else:
            self._query.cancel()

    def _show(self, found: list[Run]) -> None:
        wanted = self._wanted_run or next((run.id for run in self.runs.selected()), None)
        self._wanted_run = None
        self._stack.setCurrentWidget(self._filled if found else self._empty)
        self.runs.show_values(found)
        if found:
            self.runs.select(next((row for row, run in enumerate(found) if run.id == wanted), 0))

    def _show_details(self) -> None:
        self.details.show_run(next(iter(self.runs.selected()), None))


def _icon(run: Run) -> QIcon:
    has_a_flaw = run.outcome is Outcome.SUCCEEDED and run.problem
    return icon(*_ICONS[Outcome.INCOMPLETE if has_a_flaw else run.outcome])


def _added(run: Run) -> str:
    added = 0 if run.kind is RunKind.RESTORE else run.totals.added
    return formats.size(added) if added else ""
