"""Reads the settings of Vorta, Pika Backup, borgmatic and Haypile, and never changes them.

`reading.py` detects which program wrote a file. That program's module fills in a `Draft`, which
becomes a plan with a note for each setting that was lost. All input is untrusted. Nothing is run,
except a password command that the user has approved (`their_passwords.py`).
"""
