"""Plans, destinations, runs and preferences."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "plan",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("paused_until", sa.DateTime),
        sa.Column("pinned", sa.JSON, nullable=False),
        sa.Column("source_mounts", sa.JSON, nullable=False),
    )
    op.create_table(
        "destination",
        sa.Column("plan_id", sa.String, _owner("plan.id"), primary_key=True),
        sa.Column("repository_id", sa.String, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("description", sa.JSON, nullable=False),
    )
    op.create_table(
        "run",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("plan_id", sa.String, _owner("plan.id"), nullable=False),
        sa.Column("repository_id", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("started", sa.DateTime, nullable=False),
        sa.Column("finished", sa.DateTime),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("scheduled", sa.Boolean, nullable=False),
        sa.Column("backup_name", sa.String),
        sa.Column("totals", sa.JSON, nullable=False),
        sa.Column("shortfalls", sa.Integer, nullable=False),
        sa.Column("missing_sources", sa.Integer, nullable=False),
        sa.Column("problem", sa.JSON),
        sa.Column("log", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("run_by_plan", "run", ["plan_id", "id"])
    op.create_table(
        "run_note",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("run_id", sa.Integer, _owner("run.id"), nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("path", sa.LargeBinary, nullable=False),
        sa.Column("detail", sa.JSON, nullable=False),
    )
    op.create_index("note_by_run", "run_note", ["run_id"])
    op.create_table(
        "preference",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("value", sa.JSON, nullable=False),
    )


def _owner(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")
