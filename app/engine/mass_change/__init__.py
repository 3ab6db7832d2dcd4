"""Counts the files that were destroyed between two backups, in the main process alone.

It compares them in the catalog, and opens the repository only to look into a sample.
"""
