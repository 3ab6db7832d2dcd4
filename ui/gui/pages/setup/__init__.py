"""Setting up a plan in three steps, or connecting to backups that exist."""
