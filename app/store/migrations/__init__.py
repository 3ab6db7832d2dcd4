"""Alembic migrations of the settings database, one file in `versions/` for each revision.

`database.py` copies the database and then runs them in one transaction. A new revision must also be
added to `database.REVISIONS`. A new value of a stored enum, such as a Reason, needs one too: an
older Haypile that is still running would take it for damage, whereas it refuses a newer revision.
"""
