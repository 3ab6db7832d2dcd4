"""Repositories on a server, through ssh and `borg serve`."""
