"""Plans and their destinations."""

import functools
import sqlite3
from collections.abc import Callable

from app.domain.destination import Destination
from app.domain.errors import HaypileError, Reason
from app.domain.plan import Plan, Role, Settings
from app.store import notes
from app.store.columns import from_json, from_time, insert, select, to_json, to_time, update
from app.store.database import Database


class PlanStore:
    def __init__(self, database: Database):
        self._database = database

    def all(self) -> list[Plan]:
        with self._database.reading() as connection:
            rows = select(connection, "SELECT * FROM plan ORDER BY created")
            return [_plan(connection, row) for row in rows]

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
            insert(connection, "plan", _row(connection, plan))
            _write_destinations(connection, plan)

    def update(self, plan_id: str, change: Callable[[Plan], Plan]) -> Plan:
        with self._database.writing() as connection:
            before = _get(connection, plan_id)
            after = change(before)
            if after != before:
                self._require_lasting(before, after)
                update(connection, "plan", plan_id, _row(connection, after))
                _write_destinations(connection, after)
            return after

    def remove(self, plan_id: str) -> None:
        with self._database.writing() as connection:
            self._database.require_lasting()
            connection.execute("DELETE FROM plan WHERE id = ?", [plan_id])
            notes.drop_unused(connection)

    def _require_lasting(self, *versions: Plan) -> None:
        """A plan that only restores may live in a scratch copy of the settings."""
        if any(plan.role is Role.ACTIVE for plan in versions):
            self._database.require_lasting()


def _get(connection: sqlite3.Connection, plan_id: str) -> Plan:
    for row in select(connection, "SELECT * FROM plan WHERE id = ?", plan_id):
        return _plan(connection, row)
    raise HaypileError(Reason.PLAN_UNKNOWN, subject=plan_id)


@functools.lru_cache(maxsize=64)  # Thousands of exclusions take a while to decode.
def _settings(stored: str) -> Settings:
    settings: Settings = from_json(stored, Settings)
    return settings


def _plan(connection: sqlite3.Connection, row: sqlite3.Row) -> Plan:
    query = "SELECT description FROM destination WHERE plan_id = ? ORDER BY position"
    destinations = select(connection, query, row["id"])
    return Plan(
        id=row["id"],
        created=from_time(row["created"]),
        settings=_settings(row["settings"]),
        destinations=tuple(from_json(stored, Destination) for (stored,) in destinations),
        role=Role(row["role"]),
        paused_until=row["paused_until"] and from_time(row["paused_until"]),
        pinned=from_json(row["pinned"], tuple[str, ...]),
        source_mounts=from_json(row["source_mounts"], tuple[bytes, ...]),
    )


def _row(connection: sqlite3.Connection, plan: Plan) -> dict[str, object]:
    if select(connection, "SELECT 1 FROM plan WHERE name = ? AND id != ?", plan.name, plan.id):
        raise HaypileError(Reason.NAME_TAKEN, subject=plan.name)
    return {
        "id": plan.id,
        "name": plan.name,
        "created": to_time(plan.created),
        "role": plan.role,
        "settings": to_json(plan.settings),
        "paused_until": to_time(plan.paused_until),
        "pinned": to_json(plan.pinned),
        "source_mounts": to_json(plan.source_mounts),
    }


def _write_destinations(connection: sqlite3.Connection, plan: Plan) -> None:
    """Those that remain are updated in place, since deleting one also deletes its state."""
    ids = [each.repository_id for each in plan.destinations]
    marks = ", ".join("?" * len(ids))
    query = f"DELETE FROM destination WHERE plan_id = ? AND repository_id NOT IN ({marks})"
    connection.execute(query, [plan.id, *ids])
    connection.executemany(
        "INSERT INTO destination (plan_id, repository_id, position, description)"
        " VALUES (?, ?, ?, ?) ON CONFLICT (plan_id, repository_id)"
        " DO UPDATE SET position = excluded.position, description = excluded.description",
        [
            (plan.id, one.repository_id, at, to_json(one))
            for at, one in enumerate(plan.destinations)
        ],
    )
