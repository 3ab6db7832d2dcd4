"""The backups that the page reads: whose, at which destination, and which one is in view."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.domain.backup import Backup
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.events import (
    CatalogChanged,
    DrivesChanged,
    Event,
    Job,
    JobChanged,
    JobEnded,
    JobKind,
    Phase,
    Progress,
)
from app.domain.plan import Plan
from app.service import BackupsView
from ui.gui.bridge import Bridge
from ui.gui.dialogs.fixes import fixes_for
from ui.gui.widgets.buttons import Action
from ui.text import formats
from ui.text.places import told_apart
from ui.text.problems import describe

_MAX_REBUILDS = 2


class BackupSelection(QObject):
    """The page's shared state. It loads only while it is active, which is while the page shows."""

    plan_switched = Signal()
    moved = Signal()
    """The backups, or the one in view, are no longer the same."""
    state_changed = Signal()
    """The plan's settings, the problem or the indexing changed."""
    refreshed = Signal()
    """The destination was just reached."""

    def __init__(self, bridge: Bridge, parent: QObject):
        super().__init__(parent)
        self.bridge = bridge
        self.plan: Plan
        """Set by `set_plan`, before the first `activate`."""
        self._plan_id = ""
        self.repository_id = ""
        self.is_chosen = False
        """Whether the user picked that destination. Otherwise it is whichever is best."""
        self.backups: list[Backup] = []
        self.position = 0
        self.loaded = False
        self.refreshing = False
        self.problem: Problem | None = None
        self.indexing: Progress | None = None
        self.keeps_position = False
        """Set while files are selected: a new backup must not change what would be restored."""
        self._is_active = False
        self._at_newest = True
        self._wanted_name: str | None = None
        self._rebuilds = 0
        self._reading = bridge.latest(self)
        self._choosing = bridge.latest(self)
        bridge.service_event.connect(self._on_event)

    @property
    def backup(self) -> Backup | None:
        return self.backups[self.position] if self.backups else None

    @property
    def view(self) -> BackupsView:
        return self.bridge.service.browse.view(self.plan, self.repository_id)

    @property
    def destination(self) -> Destination | None:
        known = self.plan.destinations
        return next((one for one in known if one.repository_id == self.repository_id), None)

    @property
    def name(self) -> str:
        """The destination's, to be shown."""
        return formats.name(self.destination.name) if self.destination else ""

    def running(self, kind: JobKind) -> list[Job[object]]:
        return jobs_at(self.bridge, self.repository_id, kind)

    def describe(self, problem: Problem) -> str:
        """It calls the destination by its name."""
        return describe(problem, *told_apart(self.plan, self.repository_id))

    def fixes(self, parent: QWidget, problem: Problem, retry: Action) -> list[tuple[str, Action]]:
        return fixes_for(parent, self.bridge, self.plan, self.repository_id, problem, retry)

    def set_plan(self, plan: Plan) -> None:
        switched = plan.id != self._plan_id
        self.plan, self._plan_id = plan, plan.id
        if switched:
            self._at_newest, self.keeps_position, self._wanted_name = True, False, None
        if switched or (self.repository_id and self.destination is None):
            self.choose_destination("")
        if switched:
            self.plan_switched.emit()
        self.state_changed.emit()

    def choose_destination(self, repository_id: str) -> None:
        """An empty id picks the best destination that is connected."""
        self.is_chosen = bool(repository_id)
        self._switch_to(repository_id)

    def _switch_to(self, repository_id: str) -> None:
        self._reading.cancel()
        self._choosing.cancel()
        self.repository_id = repository_id
        self.backups, self.position = [], 0
        self.loaded = self.refreshing = False
        self.problem = self.indexing = None
        self._at_newest = True
        self.moved.emit()
        self.state_changed.emit()
        if self._is_active:
            self._load()

    def activate(self) -> None:
        self._is_active = True
        self._load()
        if self.repository_id and not self.is_chosen and len(self.plan.destinations) > 1:
            self._choosing(partial(self._best_destination, self.plan), self._reconsider, self.fail)

    def _reconsider(self, repository_id: str) -> None:
        """Another destination may have become the best one while the page was hidden."""
        if repository_id != self.repository_id and not (self.is_chosen or self.keeps_position):
            self._switch_to(repository_id)

    def _load(self) -> None:
        self._rebuilds = 0
        if self.repository_id:
            self._read_backups()
            self.refresh()
        elif self._plan_id:
            self._reading(partial(self._best_destination, self.plan), self._switch_to, self.fail)

    def deactivate(self) -> None:
        self._is_active = self.keeps_position = False

    def go_to(self, position: int) -> None:
        if position != self.position and 0 <= position < len(self.backups):
            self.position = position
            self._at_newest = position == len(self.backups) - 1
            self.moved.emit()

    def go_to_backup(self, backup: Backup) -> None:
        self.go_to(next((at for at, one in enumerate(self.backups) if one.id == backup.id), -1))

    def go_to_named(self, repository_id: str, name: str) -> None:
        self._wanted_name, self.is_chosen = name, True
        if repository_id != self.repository_id:
            self.choose_destination(repository_id)
        elif self._is_active:
            self._read_backups()
        if self._is_active:
            self.refresh()

    def refresh(self) -> None:
        if self.refreshing or not self.repository_id:
            return
        self.refreshing = True
        job = self.bridge.service.browse.refresh(self.plan, self.repository_id)
        ended = partial(self._refreshed, self.plan.id, self.repository_id)
        self.bridge.watch(self, job, ended, ended)
        self.state_changed.emit()

    def fail(self, problem: Problem) -> None:
        """Handles any failure to read the catalog."""
        if problem.reason.needs_password:
            self.problem, self.loaded = problem, True
        elif problem.reason is Reason.CATALOG_DAMAGED and self._rebuilds < _MAX_REBUILDS:
            self._rebuilds += not self.refreshing
            self.backups, self.position, self.loaded = [], 0, True
            self.refresh()
            self.moved.emit()
        elif problem.reason is Reason.BACKUP_UNKNOWN:
            self._read_backups()
        else:
            self.problem = problem
        self.state_changed.emit()

    def _best_destination(self, plan: Plan) -> str:
        try:
            return self.bridge.service.destination_choice.pick(plan, None).repository_id
        except HaypileError as error:
            if error.reason is not Reason.DESTINATION_ABSENT:
                raise
            return plan.destinations[0].repository_id

    def _refreshed(self, plan_id: str, repository_id: str, problem: Problem | None) -> None:
        if (plan_id, repository_id) != (self.plan.id, self.repository_id):
            return
        self.indexing = self.problem = None
        self.refreshing = False
        if problem and problem.reason is not Reason.STOPPED:
            self.fail(problem)
        elif not problem:
            self.refreshed.emit()
        self._read_backups()

    def _read_backups(self) -> None:
        self._reading(self.view.backups, self._on_backups, self.fail)

    def _on_backups(self, backups: list[Backup]) -> None:
        if self._wanted_name and all(one.name != self._wanted_name for one in backups):
            if self.refreshing:
                backups = []  # Show none until the wanted one is indexed; newer ones come first.
            elif backups:
                self.problem = Problem(Reason.BACKUP_UNKNOWN, subject=self._wanted_name)
        position = self._position_among(backups) if backups else 0
        unchanged = (backups, position) == (self.backups, self.position)
        self.backups, self.position, self.loaded = backups, position, True
        if not unchanged:
            self.moved.emit()
        self.state_changed.emit()

    def _position_among(self, backups: list[Backup]) -> int:
        def best(score: Callable[[Backup], tuple[int, float]]) -> int:
            return max(range(len(backups)), key=lambda at: (score(backups[at]), at))

        wanted, self._wanted_name = self._wanted_name, None
        if wanted is not None:
            self._at_newest = False
            return best(lambda one: (one.name == wanted, 0))
        before = self.backup
        if before is None or (self._at_newest and not self.keeps_position):
            return len(backups) - 1
        return best(lambda one: (one.id == before.id, -abs(one.time - before.time).total_seconds()))

    def _on_event(self, event: Event) -> None:
        if not self._is_active:
            return
        match event:
            case CatalogChanged() if event.repository_id == self.repository_id:
                self._read_backups()
            case DrivesChanged(came_or_went=True):
                self.refresh()
            case JobChanged(activity) | JobEnded(activity) if (
                activity.kind is JobKind.INDEX and activity.repository_id == self.repository_id
            ):
                busy = isinstance(event, JobChanged) and activity.progress.phase is Phase.INDEXING
                self.indexing = activity.progress if busy else None
                self.state_changed.emit()
            case JobEnded(activity) if self.problem and activity.kind is JobKind.BACKUP:
                self.refresh()
            case JobChanged() | JobEnded() if not self.backups:
                self.state_changed.emit()


def jobs_at(bridge: Bridge, repository_id: str, kind: JobKind) -> list[Job[object]]:
    """The running and queued jobs of that kind at a destination, whatever their plan."""
    return [job for job in bridge.service.jobs.at(repository_id) if job.activity.kind is kind]
