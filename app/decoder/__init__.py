"""Decodes pictures and documents, which are untrusted, in a process that has nothing to lose.

`pool.py`, `client.py` and `process.py` run in the caller's process. The rest runs in the
decoder's, from `main.py`, and is the only code that imports the libraries for those formats.
"""
