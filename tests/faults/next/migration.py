"""A migration that empties and refills the tables, so that half of it would lose the plans."""

from alembic import op

from app.store.database import REVISIONS
from app.store.tables import metadata

revision, down_revision = "next", REVISIONS[-2]


def upgrade():
    tables = [table.name for table in metadata.sorted_tables]
    for table in tables:
        op.execute(f"CREATE TABLE old_{table} AS SELECT * FROM {table}")
    for table in tables:
        op.execute(f"DELETE FROM {table}")
    for table in tables:
        op.execute(f"INSERT INTO {table} SELECT * FROM old_{table}")
        op.execute(f"DROP TABLE old_{table}")
