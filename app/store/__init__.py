"""The settings database: plans, history and remembered state, in SQLite through SQLAlchemy.

Several processes may use it at once. `store.py` is the way in, and `tables.py` the schema.
"""
