"""Parity for the segments of a folder or drive."""
