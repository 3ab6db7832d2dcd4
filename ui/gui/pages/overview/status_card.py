"""The card with the plan's status and its main button, or the progress of its job."""

from app.domain.events import Activity, Event, Job, JobChanged, JobKind, Phase
from app.domain.plan import Plan, Role
from app.domain.status import Health, PlanStatus
from ui.gui.bridge import Bridge
from ui.gui.theme import Tone
from ui.gui.widgets.buttons import Action, primary_button
from ui.gui.widgets.health import health_icon
from ui.gui.widgets.labels import IconLabel, hint, title
from ui.gui.widgets.layout import Card, column, row
from ui.gui.widgets.progress import ProgressRow
from ui.text import formats
from ui.text.status import facts, headline
from ui.text.translate import _


class StatusCard(Card):
    def __init__(self, bridge: Bridge, back_up: Action, restore: Action) -> None:
        super().__init__()
        self._service = bridge.service
        self._plan: Plan | None = None
        self._status: PlanStatus | None = None
        self._icon = IconLabel("clock", Tone.FAINT, 44)
        self.headline = title()
        self.facts = hint()
        self.progress = ProgressRow()
        self._back_up = primary_button(_("Back up now"), back_up)
        self._restore = primary_button(_("Restore files"), restore)
        words = column(self.headline, self.facts, self.progress, spacing=4)
        self.body.setContentsMargins(18, 18, 18, 18)
        self.body.addLayout(
            row(self._icon, words, self._back_up, self._restore, spacing=14, grow=words)
        )
        self._state: tuple[int, Phase, bool, bool] | None = None
        bridge.service_event.connect(self._on_event)

    def set_plan(self, plan: Plan) -> None:
        if self._plan is None or plan.id != self._plan.id:
            self._status = None
        self._plan = plan
        self.refresh()

    def set_status(self, status: PlanStatus) -> None:
        self._status = status
        self.refresh()

    def _on_event(self, event: Event) -> None:
        if not (isinstance(event, JobChanged) and self.isVisible() and self._plan):
            return
        activity = event.activity
        state = (activity.job_id, activity.progress.phase, activity.paused, activity.stopping)
        # Progress is redrawn on a timer, but Pause and Stop must show at once.
        if activity.plan_id == self._plan.id and state != self._state:
            self._state = state
            self.refresh()

    def refresh(self) -> None:
        if self._plan is None:
            return
        job, status, now = self._job(self._plan), self._status, self._service.now()
        if job:
            self._icon.set_icon(
                "circle-pause" if job.activity.paused else "refresh-cw", Tone.ACCENT
            )
            self.headline.setText(_working(self._plan, job.activity))
            self.progress.follow(job, self._backups_beside(job))
        else:
            self._icon.set_icon(*health_icon(status))
            self.headline.setText(headline(status, now) if status else _("Loading…"))
        self.facts.say(facts(status, now) if status and not job else "")
        self.progress.setVisible(job is not None)
        active = self._plan.role is Role.ACTIVE
        self._back_up.setVisible(active and (not job or job.activity.kind is JobKind.CHECK))
        self._back_up.setEnabled(not status or status.health is not Health.WORKING)
        self._restore.setVisible(self._plan.role is Role.FOREIGN and not job)

    def _backups_beside(self, job: Job[object]) -> list[Job[object]]:
        jobs = self._service.jobs.active(job.activity.plan_id)
        return [each for each in jobs if each.activity.kind is job.activity.kind is JobKind.BACKUP]

    def _job(self, plan: Plan) -> Job[object] | None:
        jobs = self._service.jobs.active(plan.id)
        return next((job for job in jobs if job.activity.kind.is_run), None)


def _working(plan: Plan, activity: Activity) -> str:
    if activity.paused:
        return _("Paused")
    phase = activity.progress.phase
    if activity.kind is JobKind.RESTORE:
        text = _("Restoring from {destination}")
    elif activity.kind is JobKind.REPAIR:
        text = _("Repairing the backups on {destination}")
    elif activity.kind is JobKind.ERASE or phase is Phase.ERASING:
        text = _("Erasing from the backups on {destination}")
    elif activity.kind is JobKind.CHECK:
        text = _("Checking the backups on {destination}")
    elif activity.kind is JobKind.PRUNE or phase in (Phase.PRUNING, Phase.COMPACTING):
        text = _("Removing old backups from {destination}")
    else:
        text = _("Backing up to {destination}")
    names = (one.name for one in plan.destinations if one.repository_id == activity.repository_id)
    return text.format(destination=formats.name(next(names, b"")))
