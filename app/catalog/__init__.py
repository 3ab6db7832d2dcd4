"""Lists what is in every backup, so that browsing and searching need no repository.

Each repository has one SQLite file (`schema.py`), encrypted if the repository is. The engine
writes it (`writer.py`), and any process reads it (`reader.py`, `view.py`). A *series* is the
backups of one plan. The files cache and the history's private names are kept beside the catalog.
Indexing an archive starts in `sorter.py`.
"""
