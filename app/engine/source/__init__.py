"""Looks at the files on today's disk. Needs no repository."""
