"""Alembic migrations of the settings database."""
