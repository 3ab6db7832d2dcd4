"""Compares each backup with the one checked last, and keeps the warning until it is answered.

Pruning calls `check` itself before it decides anything. So a backup that was never checked,
because Haypile was killed or the catalog was lost, is checked before anything can go.
"""

import contextlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from app.borg.tasks import CountLosses, RecordWarning
from app.catalog.losses import may_be_unusual
from app.errors import HaypileError
from app.events import Job, JobKind, PlansChanged
from app.jobs import RunningJob
from app.model.backup import Backup
from app.model.mass_change import Losses, MassChange, SourceLosses
from app.model.plan import Destination, Plan
from app.operations.access import Access
from app.operations.context import Context
from app.operations.origin import computer_id
from app.operations.verify_findings import Findings
from app.rules.deleted_files import keeps_deleted_files
from app.rules.mass_change import is_unusual
from app.rules.schedule import lies_in_future


@dataclass(frozen=True)
class _Checked:
    """The backup that the next is compared with. Without a name, when watching began."""

    time: datetime
    name: str = ""
    accepted: Losses = field(default_factory=Losses)
    """What the user has answered for at another destination, and this one has yet to meet."""
    version: int = 1


@dataclass(frozen=True)
class _Standing:
    change: MassChange | None = None
    version: int = 1


class MassChanges:
    def __init__(self, context: Context):
        self._context = context
        self._access = Access(context)
        self._stored = context.store.preferences

    def at(self, plan_id: str, repository_id: str) -> MassChange | None:
        key = _standing_key(plan_id, repository_id)
        return self._stored.get(key, _Standing, _Standing()).change

    def standing(self, plan: Plan) -> list[MassChange]:
        found = (self.at(plan.id, each.repository_id) for each in plan.destinations)
        return [change for change in found if change]

    def acknowledge(self, plan_id: str) -> list[MassChange]:
        """The change was the user's own: pruning goes on, and our pins are taken out."""
        plan = self._context.store.plans.get(plan_id)
        changes = self.standing(plan)
        ours = {name for change in changes for name in change.pins}
        self._context.store.plans.update(
            plan_id, lambda now: replace(now, pinned=tuple(n for n in now.pinned if n not in ours))
        )
        if changes:
            self._accept_elsewhere(plan, changes)
        for change in changes:
            self._stored.remove(_standing_key(plan_id, change.repository_id))
        self._context.publish(PlansChanged())
        return changes

    def record_answer(self, plan_id: str, changes: list[MassChange]) -> list[Job[None]]:
        """At the destinations that are there. The others learn of it with their next backup."""
        submit = partial(self._context.jobs.submit, JobKind.OTHER, plan_id)

        def work(job: RunningJob) -> None:
            plan = self._context.store.plans.get(plan_id)
            with contextlib.suppress(HaypileError), job.locked(exclusive=True):
                plan.require_active()
                self._record(job, plan, plan.at(job.activity.repository_id))

        return [submit(change.repository_id, work) for change in changes]

    def adopt(self, plan_id: str, change: MassChange) -> None:
        """One that another computer found, and nobody answered."""
        self._stored.set(_standing_key(plan_id, change.repository_id), _Standing(change))

    def about(self, plan: Plan, backup: Backup) -> MassChange | None:
        """The warning, if the backup is from after the change."""
        after = (each for each in self.standing(plan) if backup.name != each.good)
        return next((each for each in after if backup.time > each.good_time), None)

    def begin_watching(self, plan_id: str, repository_id: str) -> None:
        """Before a backup, so that even the first cannot go unchecked."""
        if self._checked(plan_id, repository_id) is None:
            self._stored.set(_checked_key(plan_id, repository_id), _Checked(self._context.now()))

    def check(
        self, job: RunningJob, plan: Plan, destination: Destination, made: str | None = None
    ) -> None:
        """Under the lock, with the catalog up to date. `made` names a backup of this job."""
        repository_id = destination.repository_id
        checked = self._checked(plan.id, repository_id)
        ours = ("", computer_id(self._context))
        backups = [
            b for b in self._access.view(plan, repository_id).backups() if b.computer in ours
        ]
        new = checked and self._unchecked(backups, checked, made)
        if not (checked and new):
            return
        if old := _last_good([each for each in backups if each != new], checked):
            sources = self._count(job, plan, destination, old, new)
            losses = sum((each.losses for each in sources), Losses()) - checked.accepted
            if is_unusual(losses, old.files) or any(
                is_unusual(each.losses - checked.accepted, each.files) for each in sources
            ):
                change = MassChange(repository_id, old.name, old.time, new.name, new.time, losses)
                self._warn(plan.id, change)
                with contextlib.suppress(HaypileError):  # The next backup records it too.
                    self._record(job, plan, destination)
            elif not new.complete:
                return  # What it lacks is compared once it is back.
        self._stored.set(_checked_key(plan.id, repository_id), _Checked(new.time, new.name))

    def _unchecked(
        self, backups: list[Backup], checked: _Checked, made: str | None
    ) -> Backup | None:
        if made:
            return next((each for each in backups if each.name == made), None)
        if backups and backups[-1].order:
            is_new = checked.name or backups[-1].time >= checked.time
            return backups[-1] if is_new and backups[-1].name != checked.name else None
        now = self._context.now()
        later = (b for b in reversed(backups) if b.time >= checked.time and b.name != checked.name)
        return next((each for each in later if not lies_in_future(each.time, now)), None)

    def _count(
        self, job: RunningJob, plan: Plan, destination: Destination, old: Backup, new: Backup
    ) -> list[SourceLosses]:
        with self._access.view(plan, destination.repository_id).reading() as reader:
            if not may_be_unusual(reader, old, new):
                return []
        repo = self._access.repo_for(job, destination, may_prompt=False)
        scope = self._access.scope(plan.settings.selection)
        are_kept = keeps_deleted_files(plan.settings.retention)
        return job.run(CountLosses(repo, scope, plan.id, old, new, are_kept))

    def _record(self, job: RunningJob, plan: Plan, destination: Destination) -> None:
        repository_id = destination.repository_id
        Findings(self._context).before_backup(destination)
        repo = self._access.repo_for(job, destination, may_prompt=False)
        latest = self._access.view(plan, repository_id).at(None)
        pinned = self._context.store.plans.get(plan.id).pinned
        job.run(RecordWarning(repo, plan.id, latest.name, self.at(plan.id, repository_id), pinned))

    def _warn(self, plan_id: str, change: MassChange) -> None:
        """The warning comes first, since it holds all pruning even if the pin is never made."""
        plans, good = self._context.store.plans, change.good
        pins: tuple[str, ...] = () if good in plans.get(plan_id).pinned else (good,)
        if earlier := self.at(plan_id, change.repository_id):
            repeated = earlier.good == good or earlier.changed == change.changed
            losses = change.losses if repeated else earlier.losses + change.losses
            change = replace(change, good=earlier.good, good_time=earlier.good_time, losses=losses)
            pins += earlier.pins
        key = _standing_key(plan_id, change.repository_id)
        self._stored.set(key, _Standing(replace(change, pins=pins)))
        plans.update(plan_id, lambda now: replace(now, pinned=tuple(sorted({*now.pinned, good}))))
        self._context.publish(PlansChanged())

    def _accept_elsewhere(self, plan: Plan, changes: list[MassChange]) -> None:
        """A drive that was away must not ask about the same change again."""
        change = max(changes, key=lambda each: each.losses.total)
        warned = {each.repository_id for each in changes}
        for repository_id in {each.repository_id for each in plan.destinations} - warned:
            checked = self._checked(plan.id, repository_id)
            if checked and checked.time < change.changed_time:
                checked = replace(checked, accepted=checked.accepted + change.losses)
                self._stored.set(_checked_key(plan.id, repository_id), checked)

    def _checked(self, plan_id: str, repository_id: str) -> _Checked | None:
        never = _Checked(self._context.now())
        checked = self._stored.get(_checked_key(plan_id, repository_id), _Checked, never)
        return None if checked is never else checked


def _last_good(backups: list[Backup], checked: _Checked) -> Backup | None:
    """The one checked last. If that is gone, the nearest before it, or else after it."""
    if itself := next((each for each in backups if each.name == checked.name), None):
        return itself
    complete = [each for each in backups if each.complete]
    until_then = [each for each in complete if each.time <= checked.time]
    return until_then[-1] if until_then else next(iter(complete), None)


def _checked_key(plan_id: str, repository_id: str) -> str:
    return f"checked for mass change {plan_id} {repository_id}"


def _standing_key(plan_id: str, repository_id: str) -> str:
    return f"mass change {plan_id} {repository_id}"
