"""A migration that empties and refills the tables, so that half of it would lose the plans."""

from alembic import op

from app.store.database import REVISIONS

revision, down_revision = "next", REVISIONS[-2]


def upgrade():
    tables = ("plan", "destination", "run", "run_note", "preference")
    for table in tables:
        op.execute(f"CREATE TABLE old_{table} AS SELECT * FROM {table}")
    for table in tables:
        op.execute(f"DELETE FROM {table}")
    for table in tables:
        op.execute(f"INSERT INTO {table} SELECT * FROM old_{table}")
        op.execute(f"DROP TABLE old_{table}")
