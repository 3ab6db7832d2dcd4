"""Getting files back: browsing the catalog, restoring, and mounting backups as a folder.

`layout.py` decides where each file goes, and `run.py` queues the restore.
"""
