"""Starts the backups and checks that are due. It looks every minute, and when something changes."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from app.desktop.conditions import watch_conditions
from app.desktop.mount_table import MountTable
from app.domain.checks import CheckResult
from app.domain.destination import Destination, PasswordStorage
from app.domain.due import LONGEST_PAUSE, LONGEST_RETRY
from app.domain.errors import HaypileError, Reason
from app.domain.events import Event, Job, JobEnded, JobKind, PlansChanged
from app.domain.keys import KEYRING_REASONS
from app.domain.plan import Plan
from app.domain.run import BackupOptions, RunDetails
from app.jobs import locks
from app.operations.backup.run import Backups
from app.operations.destinations.drives import Drives
from app.operations.integrity.parity import Parity
from app.operations.plans.erase import Erasing
from app.operations.scheduling.agenda import Agenda
from app.operations.scheduling.due_checks import DueChecks
from app.operations.shared.context import Context

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.5


Key = tuple[str, str]
"""A plan's id and a repository's id."""


class Claims:
    """Lock files that keep the tray and cron from both starting one scheduled backup.

    The repository's own lock would only delay the second backup.
    """

    def __init__(self, folder: Path):
        self._folder = folder
        self._held: dict[Key, ExitStack] = {}

    def take(self, key: Key) -> bool:
        with ExitStack() as stack:
            descriptor = stack.enter_context(locks.opened(self._folder / "-".join(key)))
            if is_ours := locks.try_lock(descriptor, exclusive=True):
                self._held[key] = stack.pop_all()
        return is_ours

    def release(self, key: Key) -> None:
        self._held.pop(key, ExitStack()).close()


@dataclass
class Scheduler:
    _context: Context
    _agenda: Agenda
    _backups: Backups
    _erasing: Erasing
    _parity: Parity
    _due_checks: DueChecks
    _drives: Drives

    def __post_init__(self) -> None:
        self._claims = Claims(self._context.folders.state / "claims")
        self._unrecorded: dict[Key, datetime] = {}
        """When a backup last failed without a history entry. It would restart at once otherwise."""
        self._awaited: list[bytes] = []
        self._poked = threading.Event()
        self._running = ExitStack()
        self._context.subscribe(self._on_event)

    def start(self) -> None:
        self.stop()
        ending = threading.Event()
        thread = threading.Thread(target=self._run, args=(ending,), name="scheduler", daemon=True)
        thread.start()
        for step in (thread.join, self.poke, ending.set):
            self._running.callback(step)
        self._running.callback(watch_conditions(self.poke))
        self._running.callback(self._drives.watch(self.poke))

    def stop(self) -> None:
        """Backups that have already started keep running."""
        self._running.close()

    def poke(self) -> None:
        self._poked.set()

    def pause(self, plan_id: str, until: datetime | None) -> None:
        """Pauses the plan until that time. None resumes it."""
        if until and until > self._context.now() + LONGEST_PAUSE:
            raise HaypileError(Reason.SCHEDULE_INVALID, subject=until.isoformat())
        self._context.update_plan(plan_id, lambda plan: replace(plan, paused_until=until))

    def run_due(self) -> list[Job[RunDetails]]:
        """Starts what is due and able to run, once.

        It does not wait for the keyring: under cron none ever starts, so the run must fail visibly.
        """
        with self._backups.reports.as_one_run():
            return [
                job
                for plan, destination in self._destinations()
                if self._is_due(plan, destination)
                and self._obstacle(plan, destination) in (None, Reason.KEYRING_NOT_STARTED)
                for job in self._claim_and_start(plan, destination)
            ]

    def run_due_checks(self) -> list[Job[CheckResult]]:
        return self._due_checks.start()

    def _destinations(self) -> list[tuple[Plan, Destination]]:
        """Every plan's destinations. Those last whose share or keyring may be slow to answer."""

        def risk(pair: tuple[Plan, Destination]) -> tuple[bool, bool]:
            it = pair[1]
            in_keyring = it.encrypted and it.password_storage is PasswordStorage.KEYRING
            return not MountTable().holding(it.address).is_local, in_keyring

        return sorted(self._context.store.plans.destinations(), key=risk)

    def _run(self, ending: threading.Event) -> None:
        while True:
            try:
                with self._backups.reports.as_one_run():
                    self._start_what_is_due()
            except Exception:
                log.exception("The scheduler could not read the plans")
            self._sleep()
            if ending.is_set():
                return

    def _start_what_is_due(self) -> None:
        time.tzset()  # The time zone may have changed.
        self._awaited = []
        backups = (partial(self._start_if_due, *pair) for pair in self._destinations())
        steps: list[Callable[[], object]] = [self._erasing.run_due, *backups]
        for step in (*steps, self._parity.run_due, self._due_checks.start):
            try:
                step()
            except Exception:
                log.exception("The scheduler could not look at a plan")

    def _sleep(self) -> None:
        """Sleeps until the next full minute, a poke, or an awaited folder, which it polls for."""
        deadline = time.monotonic() + 60 - time.time() % 60
        while (left := deadline - time.monotonic()) > 0:
            poked = self._poked.wait(min(left, _POLL_SECONDS) if self._awaited else left)
            if poked or any(map(os.path.exists, self._awaited)):
                break
        self._poked.clear()

    def _start_if_due(self, plan: Plan, destination: Destination) -> None:
        if not self._is_due(plan, destination):
            return
        obstacle = self._obstacle(plan, destination)
        if obstacle is Reason.DESTINATION_ABSENT and not destination.location.is_remote:
            self._await(destination)
        elif not obstacle and not self._keyring_still_fails(plan, destination):
            self._claim_and_start(plan, destination)

    def _obstacle(self, plan: Plan, destination: Destination) -> Reason | None:
        _availability, problem = self._agenda.look(plan, destination, is_due=True)
        return problem.reason if problem else None

    def _keyring_still_fails(self, plan: Plan, destination: Destination) -> bool:
        """One failed run tells the user what the keyring needs, so no more are started."""
        problem = self._agenda.entry(plan, destination, self._context.now()).problem
        return (
            problem is not None
            and problem.reason in KEYRING_REASONS
            and self._context.passwords.keyring_problem(destination) is problem.reason
        )

    def _claim_and_start(self, plan: Plan, destination: Destination) -> list[Job[RunDetails]]:
        key = (plan.id, destination.repository_id)
        if not self._claims.take(key):
            return []
        jobs = []
        try:
            # Another process may have made the backup between the first look and the claim.
            if self._is_due(plan, destination):
                options = BackupOptions(scheduled=True)
                jobs = self._backups.start(plan, options, destination.repository_id)
        finally:
            if not jobs:
                self._claims.release(key)
        return jobs

    def _is_due(self, plan: Plan, destination: Destination) -> bool:
        key, now = (plan.id, destination.repository_id), self._context.now()
        if key in self._unrecorded and abs(now - self._unrecorded[key]) < LONGEST_RETRY:
            return False
        jobs = self._context.jobs.at(destination.repository_id, plan.id)
        if any(job.activity.kind is JobKind.BACKUP for job in jobs):
            return False
        if any((run.plan_id, run.repository_id) == key for run in self._agenda.running()):
            return False
        return self._agenda.entry(plan, destination, now).next_run == now

    def _await(self, destination: Destination) -> None:
        config = os.path.join(destination.address, b"config")
        if MountTable().holding(config).is_local and not os.path.exists(config):
            self._awaited.append(config)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, JobEnded) and event.activity.kind is JobKind.BACKUP:
            key = (event.activity.plan_id, event.activity.repository_id)
            if event.problem:
                self._unrecorded[key] = self._context.now()
            else:
                self._unrecorded.pop(key, None)
            self._claims.release(key)
            self.poke()
        elif isinstance(event, PlansChanged):
            self.poke()
