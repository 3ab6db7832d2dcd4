"""Runs work in the background, one job at a time for each repository.

`queue.py` gives each repository a queue and a thread. On that thread a job takes the repository's
lock (`locks.py`) and hands tasks (`tasks.py`) to the engine, each in a new process (`process.py`).
"""
