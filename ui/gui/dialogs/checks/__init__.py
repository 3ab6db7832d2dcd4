"""Checks in the window: starting one, its setting, and what it found."""
