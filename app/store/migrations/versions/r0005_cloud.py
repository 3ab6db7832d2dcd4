"""Adds `takes_over` and the heartbeat's state. It also keeps older versions from taking a cloud's
address for a folder, and from dropping a destination's name and schedule.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "takes_over",
        sa.Column("repository_id", sa.String, primary_key=True),
        sa.Column("value", sa.JSON, nullable=False),
        sqlite_with_rowid=False,
    )
    for table in ("heartbeat_address", "volatile_last_ping"):
        op.create_table(
            table,
            sa.Column("plan_id", sa.String, primary_key=True),
            sa.Column("value", sa.JSON, nullable=False),
            sa.ForeignKeyConstraint(["plan_id"], ["plan.id"], ondelete="CASCADE"),
            sqlite_with_rowid=False,
        )
