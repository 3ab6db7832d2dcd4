"""Takes files out of the archives of one plan, in the main process alone.

`run.py` searches the archives, rewrites those that hold the files, commits once, and compacts.
"""
