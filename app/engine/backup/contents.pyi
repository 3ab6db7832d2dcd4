HOLE: int
"""Holes are skipped in aligned units of this size, each of which is one chunk of zeros."""
