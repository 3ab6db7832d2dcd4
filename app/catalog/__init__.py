"""What is in every backup: one SQLite file for each repository."""
