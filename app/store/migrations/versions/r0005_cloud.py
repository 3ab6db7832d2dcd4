"""Adds `takes_over`. It also keeps older versions from taking a cloud's address for a folder."""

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
