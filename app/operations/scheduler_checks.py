"""Starts the checks that are due. Each waits its turn behind a backup."""

import random
from dataclasses import replace
from datetime import datetime

from app.desktop.shares import is_on_share
from app.events import Job, JobKind
from app.model.plan import Destination, Plan
from app.model.proof import Checked
from app.operations.context import Context
from app.operations.scheduler_agenda import Agenda
from app.operations.verify import Checks
from app.rules import checks


class DueChecks:
    def __init__(self, context: Context, agenda: Agenda):
        self._context, self._agenda = context, agenda
        self._checks = Checks(context)
        self._started: dict[str, datetime] = {}
        """The rule cannot know of a check that was stopped while queued."""

    def start(self) -> list[Job[Checked]]:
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
            and checks.is_due(plan, destination, self._checks.proof(repository_id), now)
            and JobKind.CHECK not in self._work_at(destination)
            and self._context.store.runs.last_backup(plan.id, repository_id) is not None
        )

    def _can_start(self, plan: Plan, destination: Destination) -> bool:
        """It waits for what a backup would, downloads over no metered network, and mounts no
        drive that the user has put away."""
        if destination.server or is_on_share(destination.folder):
            schedule = replace(plan.settings.schedule, needs_unmetered=True)
            plan = replace(plan, settings=replace(plan.settings, schedule=schedule))
        sighting, obstacle = self._agenda.look(plan, destination, is_due=True)
        is_put_away = destination.drive and not sighting.space
        return (
            sighting.present
            and not obstacle
            and not (is_put_away and JobKind.BACKUP not in self._work_at(destination))
            and not self._agenda.keyring_trouble(destination)
        )

    def _work_at(self, destination: Destination) -> set[JobKind]:
        activities = (job.activity for job in self._context.jobs.active())
        return {each.kind for each in activities if each.repository_id == destination.repository_id}
