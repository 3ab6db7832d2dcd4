"""The engine's plumbing: the connection to the parent, progress, and worker processes.

Only the main process talks to the parent. A worker talks to the main process, and dies with it.
"""
