"""Shows the backups as a read-only file system, through FUSE.

One trio thread answers the kernel, with names from the catalog. A pool of threads reads chunks,
also ahead (`prefetcher.py`), and the repository is open only while they do (`lease.py`).
"""
