"""Brings files back. Start with `run.py`.

The main process walks the catalog, makes the folders and looks up where each chunk lies
(`tree.py`). The write pool's workers fetch, decrypt and write the files (`write_pool.py`,
`file_writer.py`, `filler.py`, `replacer.py`). The main process writes hard links, databases and a
few files from a server itself, and sets the folders' attributes.

`added.py` finds what "exactly as it was" moves to the trash. `journal.py` records each step, and
`undo.py` takes them back.
"""
