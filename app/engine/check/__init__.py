"""Checks a repository without changing it. Start with `run.py`.

In a folder, workers read the segments (`segment_scan.py`). From a remote repository, the main
process fetches every chunk (`chunk_scan.py`). It then reads the archives, to find which files the
damage affects (`archive_scan.py`). The test restore is a task of its own.
"""
