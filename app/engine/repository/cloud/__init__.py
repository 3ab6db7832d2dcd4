"""A repository on plain storage, reached through rclone. `repository.py` is the implementation.

From the bottom: `rclone.py` runs the program, `storage.py` has files, `ranges.py` reads segments,
`segment_log.py` writes them, and `borg_repository.py` is what Borg's own code sees.
docs/development/cloud.md has the rules that keep every remote state valid.
"""
