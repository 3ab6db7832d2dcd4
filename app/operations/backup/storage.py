"""What fills a destination, and what the next backup needs there. `room` acts on it."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path

from app.catalog import sizes
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason, ignoring
from app.domain.events import Job, JobKind
from app.domain.location import Space
from app.domain.plan import Plan, Role
from app.domain.retention import Keep, Verdict
from app.domain.run import Run, RunKind
from app.domain.schedule import Retention
from app.domain.storage import Measurement, Need, StorageReport, lacking
from app.domain.values import frozen
from app.jobs.preemption import Preemption
from app.jobs.running_job import RunningJob
from app.jobs.tasks import EstimateBackup, MeasureBackups
from app.operations.backup.prune import Pruning
from app.operations.shared.availability import AvailabilityProbe
from app.operations.shared.catalogs import series_for
from app.operations.shared.operation import Operation
from app.shortages import write_error

_GivesWay = Callable[..., bool]
_Step = Callable[[RunningJob, Plan, Destination, _GivesWay], None]

_RECENT_RUNS = 200
_MONTH, _RUNS_IN_A_MONTH = timedelta(days=30), 3000
_ESTIMATE_LASTS = timedelta(hours=1)


@frozen
class _Estimate:
    need: Need
    basis: object
    """The settings, the last attempt at a backup and the backups there, which it depends on."""
    time: datetime
    trusts_free_space: bool


@dataclass
class Storage(Operation):
    _availability: AvailabilityProbe
    _pruning: Pruning

    def __post_init__(self) -> None:
        self._estimates: dict[tuple[str, str], _Estimate] = {}
        self._measurements: dict[tuple[str, str], Measurement] = {}

    def report(
        self, plan: Plan, repository_id: str, retention: Retention | None = None
    ) -> StorageReport:
        """What is known, without opening the repository. `measure` and `estimate` add to it.

        `retention` previews another rule, and changes only the verdicts.
        """
        plan = self._context.store.plans.get(plan.id)
        destination = plan.at(repository_id)
        verdicts, guards = self._pruning.preview_and_guards(plan, repository_id, retention)
        measurement = self._measured(plan, destination)
        availability = self._availability.look(destination)
        last, freed = self._last_try(plan, repository_id)
        made = self._context.store.runs.last_backup(plan.id, repository_id)
        names = {verdict.backup.name for verdict in verdicts}
        report = StorageReport(
            destination,
            tuple(_with_guards(each, guards.get(each.backup.name, ())) for each in verdicts),
            frozenset(name for name in names if guards.get(name, True)),
            self._pruning.hold(plan, destination),
            availability.present,
            availability.space or self._told_space(made, measurement),
            measurement,
            measurement is not None and names == set(measurement.holdings.names),
            self._parity_share(repository_id, measurement),
            last is not None and last.found_destination_full,
            made.totals.stored if made else None,
        )
        if not (estimate := self._estimated(plan, repository_id)):
            return report
        refused = None
        if last and last.problem and report.was_full and not estimate.trusts_free_space:
            refused = last.problem.needed
        wanted = replace(report, need=estimate.need).wanted
        free = report.space.free if report.space else None
        if estimate.need.is_exact:
            # What a server told with its last backup may be long out of date.
            is_sure = report.was_full or (report.space and report.space.total)
            short = lacking(wanted, free, refused, freed) if is_sure else 0
            return replace(report, need=estimate.need, lacking=short)
        # An upper bound can show that the backup fits, but must not get backups removed.
        may_not_fit = report.was_full or (free is not None and wanted > free)
        return report if may_not_fit else replace(report, need=estimate.need)

    def measure(self, plan: Plan, repository_id: str) -> Job[None]:
        """Finds out what each backup holds. Other jobs go ahead meanwhile."""
        return self._submit(plan, repository_id, self._measure_if_changed)

    def estimate(self, plan: Plan, repository_id: str) -> Job[None]:
        """Finds out what the next backup needs. Other jobs go ahead meanwhile."""
        plan.require_active()
        return self._submit(plan, repository_id, self._estimate)

    def report_within(self, job: RunningJob, plan: Plan, destination: Destination) -> StorageReport:
        """For a job that holds the lock. The verdicts come last: a pin may come at any moment."""
        self._measure(job, plan, destination, _never)
        self._estimate(job, plan, destination, _never)
        return self.report(plan, destination.repository_id)

    def has_lost_room(self, plan: Plan, report: StorageReport) -> bool:
        """Whether room was made lately, and other files took it. They might take all there is."""
        where = plan.id, _RUNS_IN_A_MONTH, report.destination.repository_id
        runs, since = self._context.store.runs.recent(*where), self._context.now() - _MONTH
        made_room = [run.id for run in runs if run.totals.reach and run.started > since]
        if not (made_room and report.measurement):
            return False
        sizes = (run.totals.stored for run in runs if run.id < made_room[-1])
        before = next(filter(None, sizes), 0)
        return before - report.measurement.holdings.total > report.wanted

    def _submit(self, plan: Plan, repository_id: str, step: _Step) -> Job[None]:
        jobs = self._context.jobs

        def work(job: RunningJob) -> None:
            def attempt(preemption: Preemption) -> None:
                now = self._context.store.plans.get(plan.id)
                destination = now.at(repository_id)
                with job.locked(exclusive=True):
                    step(job, now, destination, preemption.is_wanted)

            Preemption(jobs, job).run(attempt, locked=False)

        return jobs.submit(JobKind.READ, plan.id, repository_id, work, dedup_key=(plan.id, step))

    def _measure_if_changed(
        self, job: RunningJob, plan: Plan, destination: Destination, gives_way: _GivesWay
    ) -> None:
        self._catalogs.refresh(job, plan, destination, gives_way)
        known = self._measured(plan, destination)
        if not (known and known.stamp and known.stamp == self._stamp(plan, destination)):
            self._measure(job, plan, destination, gives_way)

    def _measure(
        self, job: RunningJob, plan: Plan, destination: Destination, gives_way: _GivesWay
    ) -> None:
        repo = self._access.spec_for_job(job, destination, may_prompt=False)
        task = MeasureBackups(repo, series_for(plan), self._may_write(plan, destination))
        if holdings := job.run(task, gives_way):
            measurement = Measurement(holdings, self._context.now(), self._stamp(plan, destination))
            self._measurements[plan.id, repo.id] = measurement
            with ignoring(Reason.LOCAL_STATE_UNWRITABLE):
                sizes.save(repo.local.sizes(plan.id), measurement)

    def _measured(self, plan: Plan, destination: Destination) -> Measurement | None:
        known = self._measurements.get((plan.id, destination.repository_id))
        return known or sizes.load(self._catalogs.local_files(destination).sizes(plan.id))

    def _stamp(self, plan: Plan, destination: Destination) -> str | None:
        with self._catalogs.view(plan, destination.repository_id).reading() as reader:
            return reader.timeline.stamp

    def _estimate(
        self, job: RunningJob, plan: Plan, destination: Destination, gives_way: _GivesWay
    ) -> None:
        repo = self._access.spec_for_job(job, destination, may_prompt=False)
        report, known = self.report(plan, repo.id), self._estimated(plan, repo.id)
        room = int(report.space.free / (1 + report.parity)) if report.space else None
        task = EstimateBackup(
            repo,
            self._access.scope(plan.settings.selection, plan.source_mounts, destination.encrypted),
            plan.id,
            plan.settings.compression,
            self._may_write(plan, destination),
            0 if report.was_full else room,
            known.need if known else None,
        )
        if need := job.run(task, gives_way):
            is_trusted = not report.was_full or not (
                destination.location.is_remote
                or write_error(Path(os.fsdecode(repo.address)), need.size + need.spare)
            )
            estimate = _Estimate(need, self._basis(plan, repo.id), self._context.now(), is_trusted)
            self._estimates[plan.id, repo.id] = estimate

    def _estimated(self, plan: Plan, repository_id: str) -> _Estimate | None:
        known = self._estimates.get((plan.id, repository_id))
        if known is None or abs(self._context.now() - known.time) > _ESTIMATE_LASTS:
            return None
        return known if known.basis == self._basis(plan, repository_id) else None

    def _basis(self, plan: Plan, repository_id: str) -> object:
        last, _ = self._last_try(plan, repository_id)
        backups = [each.id for each in self._catalogs.view(plan, repository_id).backups()]
        return plan.settings.selection, plan.settings.compression, last and last.id, backups

    def _may_write(self, plan: Plan, destination: Destination) -> bool:
        with contextlib.suppress(HaypileError):
            self._check_states.require_undamaged(destination)
            return plan.role is Role.ACTIVE
        return False

    def _last_try(self, plan: Plan, repository_id: str) -> tuple[Run | None, int]:
        """The last backup that was made or did not fit, and the bytes that were freed since."""
        runs = self._context.store.runs.recent(plan.id, _RECENT_RUNS, repository_id)

        def is_later(run: Run) -> bool:
            is_try = run.counts_as_backup or run.found_destination_full
            return not (run.kind is RunKind.BACKUP and is_try)

        later = list(takewhile(is_later, runs))
        freed = -sum(run.totals.added for run in later if run.kind is RunKind.PRUNE)
        return next(iter(runs[len(later) :]), None), max(freed, 0)

    def _told_space(self, last: Run | None, measurement: Measurement | None) -> Space | None:
        """A server, or a drive that is away, told only what was free after its last backup."""
        if measurement and measurement.holdings.space:
            return measurement.holdings.space
        if last is None or last.totals.free is None:
            return None
        where = last.repository_id, RunKind.PRUNE
        runs = self._context.store.runs.recent(last.plan_id, _RECENT_RUNS, *where)
        freed = -sum(run.totals.added for run in runs if run.id > last.id)
        return Space(last.totals.free + max(freed, 0), 0)

    def _parity_share(self, repository_id: str, measurement: Measurement | None) -> float:
        state = self._context.store.state.parity(repository_id).get()
        total = measurement.holdings.total if measurement else 0
        return min(state.percent / 100, state.size / total) if total else 0.0


def _never(_message: object = None) -> bool:
    return False


def _with_guards(verdict: Verdict, guards: tuple[Keep, ...]) -> Verdict:
    """Those come first, since they are why it cannot go."""
    return replace(verdict, reasons=tuple(dict.fromkeys(guards + verdict.reasons)))
