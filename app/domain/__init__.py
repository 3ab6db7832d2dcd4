"""Immutable values and pure rules, in a module for each topic.

Everything else builds on these, and they cross threads and processes freely. A rule gets the time
and every other fact as parameters. Start with `plan.py`, `destination.py` and `location.py`.
"""
