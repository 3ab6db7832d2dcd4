"""The overview: whether the files are safe, and what to do if not. Start at `page`."""
