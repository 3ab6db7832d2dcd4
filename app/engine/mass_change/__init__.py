"""Counts the files that were destroyed between two backups."""
