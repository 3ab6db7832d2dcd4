"""A migration that empties and refills the tables, so that half of it would lose the plans."""

import sqlalchemy as sa
from alembic import op

from app.store.database import REVISIONS

revision, down_revision = "next", REVISIONS[-2]


def upgrade():
    (schema := sa.MetaData()).reflect(op.get_bind())
    tables = [table.name for table in schema.sorted_tables if table.name != "alembic_version"]
    for table in tables:
        op.execute(f"CREATE TABLE old_{table} AS SELECT * FROM {table}")
    for table in tables:
        op.execute(f"DELETE FROM {table}")
    for table in tables:
        op.execute(f"INSERT INTO {table} SELECT * FROM old_{table}")
        op.execute(f"DROP TABLE old_{table}")
