"""Writes one archive. Start with `run.py`.

- The scanner, a worker, walks the sources and plans steps (`planner.py`, `file_planner.py`). It
  skips what has not changed since the last backup (`unchanged_folders.py`, `outline.py`).
- The read pool's workers read, chunk, hash, compress and encrypt files (`read_pool.py`,
  `file_reader.py`).
- The main process takes their results in the order of the walk, and stores them
  (`recorder.py`, `item_builder.py`, `item_stream.py`).
- Another worker writes the catalog and the files cache (`catalog_updater.py`), and a last one
  counts the work for the progress bar (`estimate.py`).

`stock.py` backs up through Borg's own `create` instead.
"""
