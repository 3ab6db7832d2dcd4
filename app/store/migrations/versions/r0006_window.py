"""Adds the draft of a retention rule. It also keeps older versions from pruning yearly backups."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "volatile_rule_draft",
        sa.Column("plan_id", sa.String, primary_key=True),
        sa.Column("value", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["plan_id"], ["plan.id"], ondelete="CASCADE"),
        sqlite_with_rowid=False,
    )
