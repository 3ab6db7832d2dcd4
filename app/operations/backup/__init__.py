"""Backing up, and what surrounds it: the user's commands, the check for mass change, and pruning.

`run.py` has the steps in their order.
"""
