"""Sets up a plan in three steps, or connects to backups that exist. Start at `wizard`."""
