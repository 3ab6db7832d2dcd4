"""Keeps the record of the last restore, and queues the job that takes that restore back."""

import contextlib
from dataclasses import replace

from app.catalog import undo_record
from app.catalog.undo_record import Began, UndoRecord
from app.domain.errors import HaypileError, Reason
from app.domain.events import Job, JobKind
from app.domain.restore import RestoreResult, Undoable
from app.domain.run import NoteKind, RunKind
from app.jobs.running_job import RunningJob
from app.jobs.tasks import RepoSpec, UndoRestore
from app.operations.shared.history import RunResult
from app.operations.shared.operation import Operation

_WORTH_ANOTHER_TRY = {
    NoteKind.LEFT_OPEN,
    NoteKind.DISK_ABSENT,
    NoteKind.NOT_TRASHED,
    NoteKind.NOT_UNDONE,
}


class Undoing(Operation):
    def last(self) -> Undoable | None:
        """It needs no password."""
        record = self._last()
        return _undoable(record) if record else None

    def described(self, last: Undoable) -> Undoable:
        """With the paths that were restored, if the password is at hand."""
        with contextlib.suppress(HaypileError, OSError, ValueError):
            record = self._unlocked(last)
            if record and isinstance(began := next(record.steps(), None), Began):
                return replace(last, targets=tuple(began.targets), picks=began.picks)
        return last

    def start(self, last: Undoable) -> Job[RestoreResult | None]:
        """The result is None if that restore is undone already, or is no longer the last."""

        def work(job: RunningJob) -> RestoreResult | None:
            with job.locked(exclusive=True):  # Another process may still be restoring.
                if not (record := job.unless_stopped(lambda: self._unlocked(last))):
                    return None
                details = self._history.record(job, RunKind.UNDO, lambda: self._undo(job, record))
            return RestoreResult(details, (), last if record.path.exists() else None)

        return self._context.jobs.submit(JobKind.RESTORE, last.plan_id, last.repository_id, work)

    def begin(self, plan_id: str, repo: RepoSpec) -> UndoRecord | None:
        context = self._context
        return undo_record.create(context.folders, repo.id, plan_id, context.now(), repo.local_key)

    def end(self, record: UndoRecord) -> Undoable | None:
        """A restore that changed nothing leaves the one before it to be undone."""
        has_changes, was_dropped = record.has_changes(), not record.path.exists()
        if has_changes or was_dropped:
            self._discard_before(record)
        else:
            record.discard()
        return _undoable(record) if has_changes else None

    def _undo(self, job: RunningJob, record: UndoRecord) -> RunResult:
        report = job.run(UndoRestore(record, self._context.folders))
        if report is None:
            record.discard()
            raise HaypileError(Reason.FILE_UNREADABLE, bytes(record.folder), detail="Damaged")
        if not report.problem and _WORTH_ANOTHER_TRY.isdisjoint(n.kind for n in report.notes):
            record.discard()
        return RunResult(report.totals, report.notes, problem=report.problem)

    def _last(self) -> UndoRecord | None:
        records = undo_record.records(self._context.folders)
        if not (last := next(filter(UndoRecord.has_changes, records), None)):
            return None
        self._discard_before(last)  # A restore whose program was killed has not done that.
        plans = self._context.store.plans.using(last.repository_id)
        is_recent = self._context.now() - last.time < undo_record.KEPT_FOR
        if is_recent and any(plan.id == last.plan_id for plan in plans):
            return last
        last.discard()
        return None

    def _discard_before(self, record: UndoRecord) -> None:
        for other in undo_record.records(self._context.folders):
            if other < record:
                other.discard()

    def _unlocked(self, last: Undoable) -> UndoRecord | None:
        record = self._last()
        if not record or (record.number, record.time) != (last.number, last.time):
            return None
        destination = self._context.store.plans.get(record.plan_id).at(record.repository_id)
        key = self._catalogs.local_files(destination).key
        if destination.encrypted and not key:  # The local key was forgotten with the catalog.
            key = self._access.repo(destination, may_prompt=False).local_key
        return replace(record, local_key=key)


def _undoable(record: UndoRecord) -> Undoable:
    return Undoable(record.number, record.plan_id, record.repository_id, record.time)
