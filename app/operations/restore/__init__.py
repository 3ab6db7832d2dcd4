"""Getting files back: browsing the catalog, restoring, and mounting backups as a folder.

`layout.py` decides where each file goes, and `run.py` queues the restore. `undo.py` takes it back.

`whereabouts.py` tells deleted files from moved and excluded ones, also since the last backup. For
any entries: `service.browse.whereabouts(plan, repository_id).of(entries)`, then their `presence`.
"""
