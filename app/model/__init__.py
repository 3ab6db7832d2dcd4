"""Immutable values that cross threads, processes and layers."""
