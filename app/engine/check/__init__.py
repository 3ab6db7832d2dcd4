"""Checks a repository without changing it."""
