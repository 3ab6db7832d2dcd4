"""What every operation uses: reaching a repository, its password, its catalog, and the history.

`context.py` holds the settings, the job queues, the clock and the listeners.
"""
