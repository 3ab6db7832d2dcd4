"""Keeps parity for the segments of a folder or a drive.

The main process needs no key for that, and runs par2 on one segment at a time.
"""
