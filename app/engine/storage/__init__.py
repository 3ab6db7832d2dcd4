"""Sizes: `holdings` measures what the backups take, and `need` what the next one will."""
