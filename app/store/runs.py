"""The history. Runs are ordered by id, since the clock may have been changed between them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from app.domain import codec
from app.domain.errors import HaypileError, Problem, Reason
from app.domain.run import FileNote, NoteKind, Outcome, Run, RunDetails, RunKind, Totals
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

    def add(self, run: Run) -> Run:
        """Returns the run with its new id."""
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
        with self._database.reading_unchecked() as connection:
            row = connection.execute(tables.run.select().where(_run.id == run_id)).first()
            if row is None:
                raise HaypileError(Reason.BACKUP_UNKNOWN, subject=str(run_id))
            query = tables.run_note.select().where(_note.run_id == run_id).order_by(_note.id)
            notes = (
                FileNote(NoteKind(n.kind), n.path, n.detail) for n in connection.execute(query)
            )
            return RunDetails(_from_row(row), tuple(notes), row.log)

    def first_shortfalls(self, plan_id: str) -> dict[int, bytes]:
        """For each run that still has its notes, the first path that it fell short of."""
        ours = _note.run_id.in_(sa.select(_run.id).where(_run.plan_id == plan_id))
        is_shortfall = _note.kind.in_([kind for kind in NoteKind if kind.is_shortfall])
        firsts = sa.select(sa.func.min(_note.id)).where(ours & is_shortfall).group_by(_note.run_id)
        query = sa.select(_note.run_id, _note.path).where(_note.id.in_(firsts))
        with self._database.reading_unchecked() as connection:
            return {row.run_id: row.path for row in connection.execute(query)}

    def redact(
        self, plan_id: str, path: Callable[[bytes], bytes], text: Callable[[str], str]
    ) -> None:
        """Rewrites every path and every text in the plan's history with these functions."""
        ours = _run.plan_id == plan_id
        with self._database.writing() as connection:
            for run_id in connection.scalars(sa.select(_run.id).where(ours)).all():
                _redact_run(connection, run_id, path, text)
                query = tables.run_note.select().where(_note.run_id == run_id)
                for note in connection.execute(query).all():
                    new = {"path": path(note.path), "detail": text(note.detail)}
                    if new != {"path": note.path, "detail": note.detail}:
                        connection.execute(tables.run_note.update().filter_by(id=note.id), new)

    def _select(self, query: Any) -> list[Run]:
        with self._database.reading_unchecked() as connection:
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
    """Drops old runs and notes, but never those of a destination's last backup."""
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


def _redact_run(
    connection: sa.Connection,
    run_id: int,
    path: Callable[[bytes], bytes],
    text: Callable[[str], str],
) -> None:
    run = connection.execute(sa.select(_run.log, _run.problem).where(_run.id == run_id)).one()
    new = {"log": text(run.log), "problem": None}
    if run.problem:
        old = codec.decode(run.problem, Problem)
        problem = replace(
            old, path=path(old.path), subject=text(old.subject), detail=text(old.detail)
        )
        new["problem"] = codec.encode(problem)
    if new != {"log": run.log, "problem": run.problem}:
        connection.execute(tables.run.update().filter_by(id=run_id), new)
