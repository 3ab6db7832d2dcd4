"""Compares each backup with the one checked last, and keeps the warning until it is answered.

`detect` also runs before any pruning. So a backup that was never checked, because Haypile was
killed or the catalog was lost, is checked before anything is removed.
"""

import contextlib
from dataclasses import dataclass, replace
from functools import partial

from app.catalog.losses import may_be_unusual
from app.domain.backup import Backup
from app.domain.deleted_files import keeps_deleted_files
from app.domain.destination import Destination
from app.domain.due import lies_in_future
from app.domain.errors import HaypileError
from app.domain.events import Job, JobKind, PlansChanged
from app.domain.mass_change import Baseline, Losses, MassChange, SourceLosses, is_unusual
from app.domain.plan import Plan
from app.jobs.running_job import RunningJob
from app.jobs.tasks import CountLosses, RecordMassChange
from app.operations.shared.operation import Operation


@dataclass
class MassChanges(Operation):
    def __post_init__(self) -> None:
        self._state = self._context.store.state

    def standing(self, plan: Plan) -> list[MassChange]:
        """The warnings that the user has not answered."""
        found = (
            self._state.mass_change(plan.id, each.repository_id).get() for each in plan.destinations
        )
        return [change for change in found if change]

    def acknowledge(self, plan_id: str) -> list[MassChange]:
        """The user says that the change was intended: pruning resumes, and our pins are removed."""
        plan = self._context.store.plans.get(plan_id)
        changes = self.standing(plan)
        ours = {name for change in changes for name in change.pins}
        self._context.store.plans.update(
            plan_id, lambda now: replace(now, pinned=tuple(n for n in now.pinned if n not in ours))
        )
        if changes:
            self._accept_elsewhere(plan, changes)
        for change in changes:
            self._state.mass_change(plan_id, change.repository_id).set(None)
        self._context.publish(PlansChanged())
        return changes

    def record_answer(self, plan_id: str, changes: list[MassChange]) -> list[Job[None]]:
        """Updates the comment at destinations that are present. Others get it with a backup."""
        submit = partial(self._context.jobs.submit, JobKind.OTHER, plan_id)

        def work(job: RunningJob) -> None:
            plan = self._context.store.plans.get(plan_id)
            with contextlib.suppress(HaypileError), job.locked(exclusive=True):
                plan.require_active()
                self._record(job, plan, plan.at(job.activity.repository_id))

        return [submit(change.repository_id, work) for change in changes]

    def about(self, plan: Plan, backup: Backup) -> MassChange | None:
        """The unanswered warning, if the backup was made after its last good backup."""
        after = (each for each in self.standing(plan) if backup.name != each.good)
        return next((each for each in after if backup.time > each.good_time), None)

    def begin_watching(self, plan_id: str, repository_id: str) -> None:
        """Call before a backup, so that even the first one cannot go unchecked."""
        if self._state.baseline(plan_id, repository_id).get() is None:
            self._state.baseline(plan_id, repository_id).set(Baseline(self._context.now()))

    def detect(
        self, job: RunningJob, plan: Plan, destination: Destination, made: str | None = None
    ) -> None:
        """Call under the lock. `made` names the backup that this job has just made, if any."""
        self._catalogs.refresh(job, plan, destination)  # Another program may have deleted backups.
        repository_id = destination.repository_id
        baseline = self._state.baseline(plan.id, repository_id).get()
        ours = ("", self._state.computer_id().get())
        backups = [
            b for b in self._catalogs.view(plan, repository_id).backups() if b.computer in ours
        ]
        new = baseline and self._unchecked(backups, baseline, made)
        if not (baseline and new):
            return
        if old := _last_good([each for each in backups if each != new], baseline):
            sources = self._count(job, plan, destination, old, new)
            losses = sum((each.losses for each in sources), Losses()) - baseline.accepted
            by_source = (
                is_unusual(each.losses - baseline.accepted, each.files) for each in sources
            )
            if is_unusual(losses, old.files) or any(by_source):
                change = MassChange(repository_id, old.name, old.time, new.name, new.time, losses)
                self._warn(plan.id, change)
                with contextlib.suppress(HaypileError):  # The next backup records it too.
                    self._record(job, plan, destination)
            elif not new.complete:
                return  # Keep the baseline until the missing source is back.
        self._state.baseline(plan.id, repository_id).set(Baseline(new.time, new.name))

    def _unchecked(
        self, backups: list[Backup], baseline: Baseline, made: str | None
    ) -> Backup | None:
        if made:
            return next((each for each in backups if each.name == made), None)
        if backups and backups[-1].order:
            is_new = baseline.name or backups[-1].time >= baseline.time
            return backups[-1] if is_new and backups[-1].name != baseline.name else None
        now = self._context.now()
        later = (
            b for b in reversed(backups) if b.time >= baseline.time and b.name != baseline.name
        )
        return next((each for each in later if not lies_in_future(each.time, now)), None)

    def _count(
        self, job: RunningJob, plan: Plan, destination: Destination, old: Backup, new: Backup
    ) -> list[SourceLosses]:
        with self._catalogs.view(plan, destination.repository_id).reading() as reader:
            if not may_be_unusual(reader, old, new):
                return []
        repo = self._access.spec_for_job(job, destination, may_prompt=False)
        scope = self._access.scope(plan.settings.selection)
        are_kept = keeps_deleted_files(plan.settings.retention)
        return job.run(CountLosses(repo, scope, plan.id, old, new, are_kept))

    def _record(self, job: RunningJob, plan: Plan, destination: Destination) -> None:
        repository_id = destination.repository_id
        self._check_states.require_openable(destination)
        repo = self._access.spec_for_job(job, destination, may_prompt=False)
        latest = self._catalogs.view(plan, repository_id).at(None)
        pinned = self._context.store.plans.get(plan.id).pinned
        warning = self._state.mass_change(plan.id, repository_id).get()
        job.run(RecordMassChange(repo, plan.id, latest.name, warning, pinned))

    def _warn(self, plan_id: str, change: MassChange) -> None:
        """Stores the warning before the pin: it blocks all pruning even if we crash in between."""
        plans, good = self._context.store.plans, change.good
        pins: tuple[str, ...] = () if good in plans.get(plan_id).pinned else (good,)
        if earlier := self._state.mass_change(plan_id, change.repository_id).get():
            repeated = earlier.good == good or earlier.changed == change.changed
            losses = change.losses if repeated else earlier.losses + change.losses
            change = replace(change, good=earlier.good, good_time=earlier.good_time, losses=losses)
            pins += earlier.pins
        self._state.mass_change(plan_id, change.repository_id).set(replace(change, pins=pins))
        plans.update(plan_id, lambda now: replace(now, pinned=tuple(sorted({*now.pinned, good}))))
        self._context.publish(PlansChanged())

    def _accept_elsewhere(self, plan: Plan, changes: list[MassChange]) -> None:
        """Keeps a drive that was absent from warning about the same change again."""
        change = max(changes, key=lambda each: each.losses.total)
        warned = {each.repository_id for each in changes}
        for repository_id in {each.repository_id for each in plan.destinations} - warned:
            baseline = self._state.baseline(plan.id, repository_id).get()
            if baseline and baseline.time < change.changed_time:
                baseline = replace(baseline, accepted=baseline.accepted + change.losses)
                self._state.baseline(plan.id, repository_id).set(baseline)


def _last_good(backups: list[Backup], baseline: Baseline) -> Backup | None:
    """The baseline's backup. If that is gone, the nearest complete one before it, or else after."""
    if itself := next((each for each in backups if each.name == baseline.name), None):
        return itself
    complete = [each for each in backups if each.complete]
    until_then = [each for each in complete if each.time <= baseline.time]
    return until_then[-1] if until_then else next(iter(complete), None)
