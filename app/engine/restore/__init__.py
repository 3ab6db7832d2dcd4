"""Brings files back: one planner, and workers that decrypt and write."""
