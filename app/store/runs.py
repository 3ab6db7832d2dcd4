"""The history. Runs are ordered by id, since the clock may have been changed between them."""

import functools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace

from app.domain.errors import HaypileError, Problem, Reason
from app.domain.run import FileNote, Outcome, Run, RunDetails, RunKind, Totals
from app.store import notes
from app.store.columns import from_json, from_time, insert, select, to_json, to_time, update
from app.store.database import Database

RUNS_KEPT = 2000
RUNS_KEPT_WITH_FILES = 100

_SUMMARY = ", ".join(field.name for field in fields(Run))
_COUNTS_AS_BACKUP = (
    f"kind = '{RunKind.BACKUP}' AND missing_sources = 0"
    f" AND outcome IN ('{Outcome.SUCCEEDED}', '{Outcome.INCOMPLETE}')"
)


class RunStore:
    def __init__(self, database: Database):
        self._database = database

    def add(self, run: Run) -> Run:
        """Returns the run with its new id."""
        with self._database.writing() as connection:
            if not select(connection, "SELECT 1 FROM plan WHERE id = ?", run.plan_id):
                raise HaypileError(Reason.PLAN_UNKNOWN, subject=run.plan_id)
            return replace(run, id=insert(connection, "run", _row(run, log="")))

    def finish(self, details: RunDetails) -> None:
        run = details.run
        with self._database.writing() as connection:
            if not update(connection, "run", run.id, _row(run, details.log)):
                return  # The plan was removed meanwhile.
            notes.write(connection, run.id, details.notes)
            _trim(connection, run.plan_id)
            notes.drop_unused(connection)

    def replace_notes(self, run_id: int, new: Sequence[FileNote]) -> None:
        with self._database.writing() as connection:
            notes.write(connection, run_id, new)
            notes.drop_unused(connection)

    def with_notes(self, repository_id: str) -> Iterator[RunDetails]:
        noted = "repository_id = ? AND id IN (SELECT run_id FROM run_note)"
        return (self.details(run.id) for run in reversed(self._select(noted, repository_id)))

    def mark_interrupted(self, run_id: int) -> None:
        with self._database.writing() as connection:
            query = "UPDATE run SET outcome = ? WHERE id = ? AND outcome = ?"
            connection.execute(query, (Outcome.INTERRUPTED, run_id, Outcome.RUNNING))

    def unfinished(self) -> list[Run]:
        return self._select("outcome = ?", Outcome.RUNNING)

    def recent(
        self,
        plan_id: str,
        limit: int,
        repository_id: str | None = None,
        kind: RunKind | None = None,
    ) -> list[Run]:
        narrowing = {"repository_id": repository_id, "kind": kind}
        wanted = {"plan_id": plan_id} | {name: one for name, one in narrowing.items() if one}
        condition = " AND ".join(f"{name} = ?" for name in wanted)
        return self._select(condition, *wanted.values(), limit=limit)

    def last_backup(self, plan_id: str, repository_id: str) -> Run | None:
        condition = f"plan_id = ? AND repository_id = ? AND {_COUNTS_AS_BACKUP}"
        return next(iter(self._select(condition, plan_id, repository_id, limit=1)), None)

    def details(self, run_id: int) -> RunDetails:
        with self._database.reading_unchecked() as connection:
            for row in select(connection, "SELECT * FROM run WHERE id = ?", run_id):
                return RunDetails(_run(row), notes.read(connection, run_id), row["log"])
        raise HaypileError(Reason.BACKUP_UNKNOWN, subject=str(run_id))

    def first_shortfalls(self, plan_id: str) -> dict[int, bytes]:
        """For each run that still has its notes, the first path that it fell short of."""
        with self._database.reading_unchecked() as connection:
            return notes.first_shortfalls(connection, plan_id)

    def redact(
        self, plan_id: str, path: Callable[[bytes], bytes], text: Callable[[str], str]
    ) -> None:
        """Rewrites every path and every text in the plan's history with these functions."""

        @functools.cache
        def redacted(note: FileNote) -> FileNote:
            return FileNote(note.kind, path(note.path), text(note.detail))

        with self._database.writing() as connection:
            for (run_id,) in select(connection, "SELECT id FROM run WHERE plan_id = ?", plan_id):
                _redact_run(connection, run_id, path, text)
                old = notes.read(connection, run_id)
                if (new := tuple(map(redacted, old))) != old:
                    notes.write(connection, run_id, new)
            notes.drop_unused(connection)

    def _select(self, condition: str, *values: object, limit: int = -1) -> list[Run]:
        query = f"SELECT {_SUMMARY} FROM run WHERE {condition} ORDER BY id DESC LIMIT ?"
        with self._database.reading_unchecked() as connection:
            return list(map(_run, select(connection, query, *values, limit)))


def _row(run: Run, log: str) -> dict[str, object]:
    row = vars(run) | {
        "started": to_time(run.started),
        "finished": to_time(run.finished),
        "totals": to_json(run.totals),
        "problem": run.problem and to_json(run.problem),
        "log": log,
    }
    del row["id"]
    return row


def _run(row: sqlite3.Row) -> Run:
    return Run(
        id=row["id"],
        plan_id=row["plan_id"],
        repository_id=row["repository_id"],
        kind=RunKind(row["kind"]),
        started=from_time(row["started"]),
        finished=row["finished"] and from_time(row["finished"]),
        outcome=Outcome(row["outcome"]),
        scheduled=bool(row["scheduled"]),
        backup_name=row["backup_name"],
        totals=from_json(row["totals"], Totals),
        shortfalls=row["shortfalls"],
        missing_sources=row["missing_sources"],
        problem=row["problem"] and from_json(row["problem"], Problem),
    )


def _trim(connection: sqlite3.Connection, plan_id: str) -> None:
    """Drops old runs and notes, but never those of a destination's last backup."""
    older = (
        "SELECT id FROM run WHERE plan_id = :plan AND id NOT IN (SELECT max(id) FROM run"
        f" WHERE plan_id = :plan AND {_COUNTS_AS_BACKUP} GROUP BY repository_id)"
        " ORDER BY id DESC LIMIT -1 OFFSET :kept"
    )
    for rows, kept in (
        ("run_note WHERE run_id", RUNS_KEPT_WITH_FILES),
        ("run WHERE id", RUNS_KEPT),
    ):
        connection.execute(f"DELETE FROM {rows} IN ({older})", {"plan": plan_id, "kept": kept})


def _redact_run(
    connection: sqlite3.Connection,
    run_id: int,
    path: Callable[[bytes], bytes],
    text: Callable[[str], str],
) -> None:
    (row,) = select(connection, "SELECT log, problem FROM run WHERE id = ?", run_id)
    new: dict[str, object] = {"log": text(row["log"]), "problem": None}
    if row["problem"]:
        old = from_json(row["problem"], Problem)
        new["problem"] = to_json(
            replace(old, path=path(old.path), subject=text(old.subject), detail=text(old.detail))
        )
    if new != dict(row):
        update(connection, "run", run_id, new)
