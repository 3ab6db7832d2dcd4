"""Brings files back. Start with `run.py`.

The main process walks the catalog, makes the folders and looks up where each chunk lies
(`tree.py`). The write pool's workers fetch, decrypt and write the files (`write_pool.py`,
`file_writer.py`, `fast_path.py`). The main process writes hard links and databases itself, and
sets the folders' attributes.
"""
