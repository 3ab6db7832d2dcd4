"""Looks at the files on today's disk, and needs no repository.

`walk.py` decides what a plan takes in. It runs in whichever process needs it.
"""
