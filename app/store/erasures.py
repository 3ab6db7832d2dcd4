"""Erasures that are still to be done, and the history's part in them."""

from collections.abc import Callable
from dataclasses import replace

import sqlalchemy as sa

from app.errors import Problem
from app.model import codec
from app.model.erase import PendingErase
from app.store import tables
from app.store.database import Database

_KEY = "pending erasures"
_run, _note, _preference = tables.run.c, tables.run_note.c, tables.preference.c

Pending = tuple[PendingErase, ...]


class ErasureStore:
    def __init__(self, database: Database):
        self._database = database

    def pending(self) -> Pending:
        with self._database.reading() as connection:
            return _pending(connection)

    def update(self, change: Callable[[Pending], Pending]) -> None:
        with self._database.writing() as connection:
            value = codec.encode(change(_pending(connection)))
            insert = tables.preference.insert().prefix_with("OR REPLACE")
            connection.execute(insert.values(key=_KEY, value=value))

    def forget_orphans(self) -> None:
        """Or they would be carried out if their plan or destination came back."""
        self.update(lambda pending: pending)

    def reword_history(
        self, plan_id: str, path: Callable[[bytes], bytes], text: Callable[[str], str]
    ) -> None:
        """Passes every path and every text of the plan's runs through these."""
        ours = _run.plan_id == plan_id
        with self._database.writing() as connection:
            for run_id in connection.scalars(sa.select(_run.id).where(ours)).all():
                _reword_run(connection, run_id, path, text)
                query = tables.run_note.select().where(_note.run_id == run_id)
                for note in connection.execute(query).all():
                    new = {"path": path(note.path), "detail": text(note.detail)}
                    if new != {"path": note.path, "detail": note.detail}:
                        connection.execute(tables.run_note.update().filter_by(id=note.id), new)

    def sweep(self) -> None:
        """Leaves no copy of deleted rows in the file or its log."""
        self._database.sweep()


def _pending(connection: sa.Connection) -> Pending:
    """Those of a plan or a destination that was removed since no longer count."""
    value = connection.scalar(sa.select(_preference.value).where(_preference.key == _KEY))
    if not value:
        return ()
    columns = tables.destination.c
    places = set(map(tuple, connection.execute(sa.select(columns.plan_id, columns.repository_id))))
    return tuple(p for p in codec.decode(value, Pending) if (p.plan_id, p.repository_id) in places)


def _reword_run(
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
