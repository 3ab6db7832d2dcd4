"""Plans, history and preferences, in SQLite through SQLAlchemy."""
