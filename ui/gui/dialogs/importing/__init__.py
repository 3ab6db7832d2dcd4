"""Importing and exporting plans."""
