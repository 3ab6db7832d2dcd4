"""Starts the checks that are due. Each waits its turn behind a backup."""

import random
from dataclasses import dataclass, replace
from datetime import datetime

from app.desktop.gvfs import GioShare
from app.desktop.shares import is_on_share
from app.domain import checks
from app.domain.checks import CheckResult
from app.domain.destination import Destination
from app.domain.events import Job, JobKind
from app.domain.plan import Plan
from app.operations.integrity.checks import Checks
from app.operations.scheduling.agenda import Agenda
from app.operations.shared.context import Context


@dataclass
class DueChecks:
    _context: Context
    _agenda: Agenda
    _checks: Checks

    def __post_init__(self) -> None:
        self._started: dict[str, datetime] = {}
        """When each was started. One stopped in the queue stores nothing, and would restart."""

    def start(self) -> list[Job[CheckResult]]:
        plans = self._context.store.plans.all()
        random.shuffle(plans)  # Plans that share a destination take turns at the test restore.
        jobs = []
        for plan in plans:
            for destination in plan.destinations:
                if self._is_due(plan, destination) and self._can_start(plan, destination):
                    self._started[destination.repository_id] = self._context.now()
                    jobs += self._checks.start(plan, destination.repository_id, scheduled=True)
        return jobs

    def _is_due(self, plan: Plan, destination: Destination) -> bool:
        repository_id, now = destination.repository_id, self._context.now()
        started = self._started.get(repository_id)
        return (
            (started is None or abs(now - started) >= checks.SOON)
            and checks.is_due(plan, destination, self._checks.state(repository_id), now)
            and JobKind.CHECK not in self._work_at(destination)
            and self._context.store.runs.last_backup(plan.id, repository_id) is not None
        )

    def _can_start(self, plan: Plan, destination: Destination) -> bool:
        """A check waits for whatever a backup would. It also never downloads over a metered
        network, and never mounts a drive or a share.
        """
        if destination.location.is_remote or is_on_share(destination.address):
            schedule = replace(plan.settings.schedule, needs_unmetered=True)
            plan = replace(plan, settings=replace(plan.settings, schedule=schedule))
        availability, obstacle = self._agenda.look(plan, destination, is_due=True)
        can_be_mounted = destination.drive or GioShare.holding(destination.address)
        is_unmounted = can_be_mounted and not availability.space
        return (
            availability.present
            and not obstacle
            and not (is_unmounted and JobKind.BACKUP not in self._work_at(destination))
            and not self._context.passwords.keyring_problem(destination)
        )

    def _work_at(self, destination: Destination) -> set[JobKind]:
        return {job.activity.kind for job in self._context.jobs.at(destination.repository_id)}
