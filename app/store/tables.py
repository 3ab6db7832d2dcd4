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


def _state(name: str, *keys: str) -> sa.Table:
    """A table with one value for each owner. `state.py` gives the value's type and purpose."""
    columns = [sa.Column(key, sa.String, primary_key=True) for key in keys]
    owners = {_PLAN: [plan.c.id], _DESTINATION: [destination.c[key] for key in _DESTINATION]}
    cascade = (
        [sa.ForeignKeyConstraint(keys, owners[keys], ondelete="CASCADE")] if keys in owners else []
    )
    value = sa.Column("value", sa.JSON, nullable=False)
    return sa.Table(name, metadata, *columns, value, *cascade, sqlite_with_rowid=not keys)


_PLAN, _DESTINATION, _REPOSITORY = ("plan_id",), ("plan_id", "repository_id"), ("repository_id",)

# A volatile table changes often, and losing it harms no backup. So, like the history, it is left
# out of the checksum and the spare copy.
computer_id = _state("computer_id")
notice_choices = _state("notice_choices")
notice_records = _state("volatile_notice_records")
autostart_chosen = _state("autostart_chosen")

approved_commands = _state("approved_commands", *_PLAN)
imported_at = _state("imported_at", *_PLAN)
origin = _state("origin", *_PLAN)
absent_mounts = _state("absent_mounts", *_PLAN)
mounted_repository = _state("volatile_mounted_repository", *_PLAN)

rotation = _state("volatile_rotation", *_DESTINATION)
baseline = _state("volatile_baseline", *_DESTINATION)
mass_change = _state("mass_change", *_DESTINATION)
pending_erase = _state("pending_erase", *_DESTINATION)

key_state = _state("key_state", *_REPOSITORY)
check_state = _state("check_state", *_REPOSITORY)
damage = _state("damage", *_REPOSITORY)
unfinished_repair = _state("unfinished_repair", *_REPOSITORY)
parity_state = _state("volatile_parity_state", *_REPOSITORY)
names_in_clear = _state("names_in_clear", *_REPOSITORY)
