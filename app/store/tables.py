"""The current schema. A change here needs a migration, and `database.REVISIONS` extended.

So does a new value of a stored enum, such as a Reason: an older Haypile that is still running
would take it for damage, whereas it refuses a newer revision.
"""

from datetime import UTC, datetime

import sqlalchemy as sa


class UtcTime(sa.TypeDecorator[datetime]):
    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.astimezone(UTC).replace(tzinfo=None) if value else None

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value else None


metadata = sa.MetaData()

plan = sa.Table(
    "plan",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),
    sa.Column("created", UtcTime, nullable=False),
    sa.Column("role", sa.String, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
    sa.Column("paused_until", UtcTime),
    sa.Column("pinned", sa.JSON, nullable=False),
    sa.Column("source_mounts", sa.JSON, nullable=False),
)

destination = sa.Table(
    "destination",
    metadata,
    sa.Column("plan_id", sa.ForeignKey("plan.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("repository_id", sa.String, primary_key=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("description", sa.JSON, nullable=False),
)

run = sa.Table(
    "run",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("plan_id", sa.ForeignKey("plan.id", ondelete="CASCADE"), nullable=False),
    sa.Column("repository_id", sa.String, nullable=False),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("started", UtcTime, nullable=False),
    sa.Column("finished", UtcTime),
    sa.Column("outcome", sa.String, nullable=False),
    sa.Column("scheduled", sa.Boolean, nullable=False),
    sa.Column("backup_name", sa.String),
    sa.Column("totals", sa.JSON, nullable=False),
    sa.Column("shortfalls", sa.Integer, nullable=False),
    sa.Column("missing_sources", sa.Integer, nullable=False),
    sa.Column("problem", sa.JSON(none_as_null=True)),
    sa.Column("log", sa.Text, nullable=False),
    sa.Index("run_by_plan", "plan_id", "id"),
    sqlite_autoincrement=True,
)

run_note = sa.Table(
    "run_note",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("run_id", sa.ForeignKey("run.id", ondelete="CASCADE"), nullable=False),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("path", sa.LargeBinary, nullable=False),
    sa.Column("detail", sa.JSON, nullable=False),
    sa.Index("note_by_run", "run_id"),
)


PLAN, DESTINATION, REPOSITORY = ("plan_id",), ("plan_id", "repository_id"), ("repository_id",)
_OWNERS: dict[tuple[str, ...], list[sa.Column[str]]] = {
    PLAN: [plan.c.id],
    DESTINATION: [destination.c.plan_id, destination.c.repository_id],
}


def state_table(name: str, keys: tuple[str, ...]) -> sa.Table:
    """A table with one value for each owner. `state.py` declares them."""
    columns = [sa.Column(key, sa.String, primary_key=True) for key in keys]
    table = sa.Table(name, metadata, *columns, sqlite_with_rowid=not keys)
    table.append_column(sa.Column("value", sa.JSON, nullable=False))
    if keys in _OWNERS:
        table.append_constraint(sa.ForeignKeyConstraint(keys, _OWNERS[keys], ondelete="CASCADE"))
    return table
