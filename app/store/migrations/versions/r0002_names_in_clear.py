"""Marks the repositories whose history may name stored files, until the password is at hand.

It also keeps older versions away from the new kinds of note and reason.
"""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute(
        "INSERT INTO preference SELECT DISTINCT 'names in clear ' || repository_id, 'true'"
        " FROM destination"
    )
