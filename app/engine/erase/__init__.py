"""Takes files out of the archives of one plan."""
