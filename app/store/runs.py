"""The history. Runs are ordered by id, since the clock may have been changed between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from app.errors import HaypileError, Problem, Reason
from app.model import codec
from app.model.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind, Totals
from app.store import tables
from app.store.database import Database

RUNS_KEPT = 2000
RUNS_KEPT_WITH_FILES = 100

_run = tables.run.c
_note = tables.run_note.c
_summary = sa.select(*(column for column in _run if column is not _run.log))
_counts_as_backup = (
    (_run.kind == RunKind.BACKUP)
    & _run.outcome.in_([Outcome.SUCCEEDED, Outcome.INCOMPLETE])
    & (_run.missing_sources == 0)
)


class RunStore:
    def __init__(self, database: Database):
        self._database = database

    def begin(
        self,
        plan_id: str,
        repository_id: str,
        kind: RunKind,
        started: datetime,
        scheduled: bool = False,
    ) -> Run:
        run = Run(0, plan_id, repository_id, kind, started, None, Outcome.RUNNING, scheduled)
        return self._insert(run)

    def record(self, run: Run) -> Run:
        """For a run that lets go of its lock at times, and so must never be seen as unfinished."""
        return self._insert(run)

    def _insert(self, run: Run) -> Run:
        with self._database.writing() as connection:
            if not connection.execute(tables.plan.select().filter_by(id=run.plan_id)).first():
                raise HaypileError(Reason.PLAN_UNKNOWN, subject=run.plan_id)
            insert = tables.run.insert().values(**_values(run), log="")
            return replace(run, id=connection.execute(insert).lastrowid)

    def finish(self, details: RunDetails) -> None:
        run = details.run
        with self._database.writing() as connection:
            update = tables.run.update().where(_run.id == run.id)
            if not connection.execute(update.values(**_values(run), log=details.log)).rowcount:
                return  # The plan was removed meanwhile.
            _insert_notes(connection, run.id, details.notes)
            _trim(connection, run.plan_id)

    def replace_notes(self, run_id: int, notes: Sequence[FileNote]) -> None:
        with self._database.writing() as connection:
            connection.execute(tables.run_note.delete().where(_note.run_id == run_id))
            _insert_notes(connection, run_id, notes)

    def with_notes(self, repository_id: str) -> Iterator[RunDetails]:
        noted = (_run.repository_id == repository_id) & _run.id.in_(sa.select(_note.run_id))
        return (self.details(run.id) for run in reversed(self._select(_summary.where(noted))))

    def mark_interrupted(self, run_id: int) -> None:
        unfinished = (_run.id == run_id) & (_run.outcome == Outcome.RUNNING)
        with self._database.writing() as connection:
            update = tables.run.update().where(unfinished)
            connection.execute(update.values(outcome=Outcome.INTERRUPTED))

    def unfinished(self) -> list[Run]:
        return self._select(_summary.where(_run.outcome == Outcome.RUNNING))

    def recent(
        self,
        plan_id: str,
        limit: int,
        repository_id: str | None = None,
        kind: RunKind | None = None,
    ) -> list[Run]:
        query = _summary.where(_run.plan_id == plan_id).limit(limit)
        if repository_id:
            query = query.where(_run.repository_id == repository_id)
        if kind:
            query = query.where(_run.kind == kind)
        return self._select(query)

    def last_backup(self, plan_id: str, repository_id: str) -> Run | None:
        here = (_run.plan_id == plan_id) & (_run.repository_id == repository_id)
        return next(iter(self._select(_summary.where(here & _counts_as_backup).limit(1))), None)

    def details(self, run_id: int) -> RunDetails:
        with self._database.reading_history() as connection:
            row = connection.execute(tables.run.select().where(_run.id == run_id)).first()
            if row is None:
                raise HaypileError(Reason.BACKUP_UNKNOWN, subject=str(run_id))
            query = tables.run_note.select().where(_note.run_id == run_id).order_by(_note.id)
            notes = (
                FileNote(NoteKind(n.kind), n.path, n.detail) for n in connection.execute(query)
            )
            return RunDetails(_from_row(row), tuple(notes), row.log)

    def _select(self, query: Any) -> list[Run]:
        with self._database.reading_history() as connection:
            return [_from_row(row) for row in connection.execute(query.order_by(_run.id.desc()))]


def _insert_notes(connection: sa.Connection, run_id: int, notes: Sequence[FileNote]) -> None:
    rows = [{"run_id": run_id, "kind": n.kind, "path": n.path, "detail": n.detail} for n in notes]
    if rows:
        connection.execute(tables.run_note.insert(), rows)


def _values(run: Run) -> dict[str, object]:
    values = {**vars(run), "totals": codec.encode(run.totals), "problem": codec.encode(run.problem)}
    del values["id"]
    return values


def _from_row(row: Any) -> Run:
    return Run(
        id=row.id,
        plan_id=row.plan_id,
        repository_id=row.repository_id,
        kind=RunKind(row.kind),
        started=row.started,
        finished=row.finished,
        outcome=Outcome(row.outcome),
        scheduled=row.scheduled,
        backup_name=row.backup_name,
        totals=codec.decode(row.totals, Totals),
        shortfalls=row.shortfalls,
        missing_sources=row.missing_sources,
        problem=codec.decode(row.problem, Problem) if row.problem else None,
    )


def _trim(connection: sa.Connection, plan_id: str) -> None:
    """Each destination's last backup stays whole, however many failures follow it."""
    ours = _run.plan_id == plan_id
    last_backups = sa.select(sa.func.max(_run.id)).where(ours & _counts_as_backup)
    older = (
        sa.select(_run.id)
        .where(ours & _run.id.not_in(last_backups.group_by(_run.repository_id)))
        .order_by(_run.id.desc())
    )
    connection.execute(
        tables.run_note.delete().where(_note.run_id.in_(older.offset(RUNS_KEPT_WITH_FILES)))
    )
    connection.execute(tables.run.delete().where(_run.id.in_(older.offset(RUNS_KEPT))))
