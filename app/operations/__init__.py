"""What users do with Haypile, in a package for each.

`service.py` builds each operation once, and hands it its collaborators. An operation decides
and records; whatever needs Borg goes to the engine as a task.
"""
