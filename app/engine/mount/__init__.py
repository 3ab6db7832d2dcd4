"""Shows the backups as a read-only file system."""
