"""The settings database: plans, history and remembered state, in SQLite.

Several processes may use it at once. `store.py` is the way in, and `migrations/` has the schema.
Only migrations use SQLAlchemy, which would add 20 MiB to the tray and a third to a command's start.
"""
