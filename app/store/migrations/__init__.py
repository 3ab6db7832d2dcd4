"""Alembic migrations of the settings database, one file in `versions/` for each revision.

`database.py` copies the database and then runs them in one transaction. A new revision must also be
added to `database.REVISIONS`.
"""
