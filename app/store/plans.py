"""Plans and their destinations."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from app.domain import codec
from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Plan, Role, Settings
from app.store import tables
from app.store.database import Database


class PlanStore:
    def __init__(self, database: Database):
        self._database = database

    def all(self) -> list[Plan]:
        with self._database.reading() as connection:
            rows = connection.execute(tables.plan.select().order_by(tables.plan.c.created))
            return [_plan(connection, row) for row in rows.all()]

    def get(self, plan_id: str) -> Plan:
        with self._database.reading() as connection:
            return _get(connection, plan_id)

    def destinations(self) -> list[tuple[Plan, Destination]]:
        return [(plan, each) for plan in self.all() for each in plan.destinations]

    def using(self, repository_id: str) -> list[Plan]:
        return [plan for plan in self.all() if plan.has(repository_id)]

    def change_destination(
        self, repository_id: str, change: Callable[[Destination], Destination]
    ) -> None:
        """Changes the destination in every plan that has it."""
        with self._database.writing():
            for plan in self.using(repository_id):
                self.update(plan.id, lambda now: now.changing(repository_id, change))

    def add(self, plan: Plan) -> None:
        with self._database.writing() as connection:
            self._require_lasting(plan)
            _write(connection, tables.plan.insert(), plan)

    def update(self, plan_id: str, change: Callable[[Plan], Plan]) -> Plan:
        with self._database.writing() as connection:
            before = _get(connection, plan_id)
            after = change(before)
            if after != before:
                self._require_lasting(before, after)
                _write(connection, tables.plan.update().where(tables.plan.c.id == plan_id), after)
            return after

    def remove(self, plan_id: str) -> None:
        with self._database.writing() as connection:
            self._database.require_lasting()
            connection.execute(tables.plan.delete().where(tables.plan.c.id == plan_id))

    def _require_lasting(self, *versions: Plan) -> None:
        """A plan that only restores may live in a scratch copy of the settings."""
        if any(plan.role is Role.ACTIVE for plan in versions):
            self._database.require_lasting()


def _get(connection: sa.Connection, plan_id: str) -> Plan:
    row = connection.execute(tables.plan.select().where(tables.plan.c.id == plan_id)).first()
    if row is None:
        raise HaypileError(Reason.PLAN_UNKNOWN, subject=plan_id)
    return _plan(connection, row)


def _plan(connection: sa.Connection, row: Any) -> Plan:
    columns = tables.destination.c
    destinations = connection.scalars(
        sa.select(columns.description).where(columns.plan_id == row.id).order_by(columns.position)
    )
    return Plan(
        id=row.id,
        created=row.created,
        settings=codec.decode(row.settings, Settings),
        destinations=tuple(codec.decode(data, Destination) for data in destinations),
        role=Role(row.role),
        paused_until=row.paused_until,
        pinned=tuple(row.pinned),
        source_mounts=codec.decode(row.source_mounts, tuple[bytes, ...]),
    )


def _write(connection: sa.Connection, statement: sa.Insert | sa.Update, plan: Plan) -> None:
    namesakes = (tables.plan.c.name == plan.name) & (tables.plan.c.id != plan.id)
    if connection.execute(tables.plan.select().where(namesakes)).first():
        raise HaypileError(Reason.NAME_TAKEN, subject=plan.name)
    connection.execute(
        statement.values(
            id=plan.id,
            name=plan.name,
            created=plan.created,
            role=plan.role,
            settings=codec.encode(plan.settings),
            paused_until=plan.paused_until,
            pinned=plan.pinned,
            source_mounts=codec.encode(plan.source_mounts),
        )
    )
    # Remaining destinations are updated in place, since deleting one also deletes its state.
    columns, ids = tables.destination.c, [each.repository_id for each in plan.destinations]
    removed = (columns.plan_id == plan.id) & columns.repository_id.not_in(ids)
    connection.execute(tables.destination.delete().where(removed))
    for position, destination in enumerate(plan.destinations):
        values = {"position": position, "description": codec.encode(destination)}
        insert = sqlite.insert(tables.destination).on_conflict_do_update(set_=values)
        connection.execute(
            insert.values(plan_id=plan.id, repository_id=destination.repository_id, **values)
        )
