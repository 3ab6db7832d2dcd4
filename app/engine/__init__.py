"""Runs only in a child process, and is the only importer of Borg."""
