"""Whether the files are safe, and what to do if not."""
