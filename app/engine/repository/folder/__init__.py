"""A repository whose files can be opened. `repository.py` is the implementation.

The other modules read and write Borg's segment files directly, for speed or to judge damage.
"""
