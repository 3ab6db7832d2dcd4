"""Stores the history's notes in blocks that runs share, in place of a row for each."""

import contextlib
import functools
from typing import Any

import sqlalchemy as sa
from alembic import op

from app.domain.codec import DECODING_ERRORS
from app.domain.run import FileNote, NoteKind
from app.store import notes
from app.store.columns import from_json

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.rename_table("run_note", "old_note")
    op.create_table(
        "run_note",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "run_id", sa.Integer, sa.ForeignKey("run.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("block", sa.String, nullable=False),
    )
    op.create_index("blocks_by_run", "run_note", ["run_id"])
    op.create_table(
        "volatile_note_block",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("shortfall", sa.LargeBinary),
        sa.Column("notes", sa.LargeBinary, nullable=False),
    )
    connection: Any = op.get_bind().connection.driver_connection
    text = functools.cache(lambda detail: from_json(detail, str))
    noted = "SELECT id FROM run WHERE id IN (SELECT run_id FROM old_note)"
    query = "SELECT kind, path, detail FROM old_note WHERE run_id = ? ORDER BY id"
    for (run_id,) in connection.execute(noted).fetchall():
        rows = connection.execute(query, [run_id]).fetchall()
        with contextlib.suppress(*DECODING_ERRORS):  # Damaged notes must not cost the settings.
            old = [FileNote(NoteKind(k), path, text(detail)) for k, path, detail in rows]
            notes.write(connection, run_id, old)
    op.drop_table("old_note")
