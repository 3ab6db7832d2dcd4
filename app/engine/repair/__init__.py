"""The steps of a repair, each a task for the main process alone.

`from_parity.py` puts segments back. `run.py` stores lost chunks again from the source or another
destination, and then runs Borg's own repair. `operations/integrity/repair.py` has their order.
"""
