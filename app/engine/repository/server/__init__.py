"""A repository behind ssh and `borg serve`. `repository.py` is the implementation.

The main process has one connection, which holds the lock. Each worker of a restore opens another.
"""
